#pragma once

#include <functional>

#include "downscaler/support/error.hpp"
#include "downscaler/support/json.hpp"
#include "downscaler/support/yaml.hpp"

namespace downscaler::operations {

/// One object in a file. It lasts only for the visit.
struct Manifest {
  json::View object;
  std::string_view file;
  const yaml::Document* document = nullptr;
  std::string path;  ///< Within the document, for an item of a List.
  std::string_view group;
  std::string_view kind;

  /// The line of a key of the object, such as "/metadata/name".
  [[nodiscard]] int lineOf(std::string_view keyPath) const { return document->lineOf(path + std::string(keyPath)); }
};

/// The objects in files, folders and standard input: YAML documents, JSON and Lists.
class Manifests {
 public:
  /// Linting notes the line of each key, and goes on past a file that cannot be read.
  enum class Use : std::uint8_t { Planning, Linting };

  struct Unreadable {
    std::string file;
    FileError error;
  };

  /// Throws InputError.
  explicit Manifests(const std::vector<std::string>& paths, Use use = Use::Planning);

  [[nodiscard]] const std::vector<Unreadable>& unreadable() const { return unreadable_; }

  /// An InputError from `visit` gains the file and line.
  void forEach(const std::function<void(const Manifest&)>& visit) const;

 private:
  struct File {
    std::string name;
    std::vector<yaml::Document> documents;
  };

  std::vector<File> files_;
  std::vector<Unreadable> unreadable_;
};

}  // namespace downscaler::operations
