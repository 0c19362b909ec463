#include "downscaler/operations/manifests.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "downscaler/support/error.hpp"
#include "downscaler/support/files.hpp"
#include "downscaler/support/text.hpp"
#include "downscaler/workload/kinds.hpp"

namespace downscaler::operations {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t maxFileBytes = 256 * mebibyte;

std::vector<std::string> filesUnder(const std::string& path) {
  if (std::error_code ignored; !fs::is_directory(path, ignored)) return {path};
  std::vector<std::string> files;
  for (auto entry = fs::recursive_directory_iterator(path); entry != fs::recursive_directory_iterator(); ++entry) {
    const auto extension = text::lower(entry->path().extension().string());
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file() && (extension == ".yaml" || extension == ".yml" || extension == ".json")) {
      files.push_back(entry->path().string());
    }
  }
  if (files.empty()) throw InputError(fmt::format("{}: the folder has no .yaml, .yml or .json file", path));
  std::ranges::sort(files);
  return files;
}

std::vector<yaml::Document> documentsOf(std::string content, std::string_view name, Manifests::Use use) {
  constexpr std::size_t depthOfAnnotationsInLists = 7;
  if (use == Manifests::Use::Linting) return yaml::parse(content, name, depthOfAnnotationsInLists);
  // JSON is YAML too, but a dump of a cluster is read a hundred times faster as what it is.
  if (!json::Parser().tryParse(content).exists()) return yaml::parse(content, name);
  std::vector<yaml::Document> documents;
  documents.push_back({.json = std::move(content)});
  return documents;
}

void visitObjects(Manifest manifest, const std::function<void(const Manifest&)>& visit) {
  const auto object = manifest.object;
  if (object["apiVersion"].exists())
    manifest.group = workload::groupOfApiVersion(text::trim(object["apiVersion"].text()));
  if (object["kind"].exists()) manifest.kind = text::trim(object["kind"].text());
  const bool isList = manifest.kind.ends_with("List") && !object["metadata"]["name"].exists();
  if (isList || object.isArray()) {
    // The API server's own lists leave the kind out of their items.
    auto item = manifest;
    item.kind.remove_suffix(isList ? 4 : 0);
    for (std::size_t index = 0; const auto view : (isList ? object["items"] : object).items()) {
      item.object = view;
      item.path = fmt::format("{}{}/{}", manifest.path, isList ? "/items" : "", index++);
      visitObjects(item, visit);
    }
    return;
  }
  try {
    visit(manifest);
  } catch (const InputError& error) {
    throw FileError(manifest.file, manifest.lineOf(""), error.what());
  }
}

}  // namespace

Manifests::Manifests(const std::vector<std::string>& paths, Use use) {
  for (const auto& path : paths) {
    for (const auto& file : filesUnder(path)) {
      const auto name = file == "-" ? "(standard input)" : file;
      try {
        files_.push_back({.name = name, .documents = documentsOf(readFile(file, maxFileBytes), name, use)});
      } catch (const FileError& error) {
        if (use != Use::Linting) throw;
        unreadable_.push_back({name, error});
      }
    }
  }
}

void Manifests::forEach(const std::function<void(const Manifest&)>& visit) const {
  json::Parser parser;
  for (const auto& file : files_) {
    for (const auto& document : file.documents)
      visitObjects({.object = parser.parse(document.json), .file = file.name, .document = &document}, visit);
  }
}

}  // namespace downscaler::operations
