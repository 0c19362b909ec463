#include "downscaler/support/yaml.hpp"

#include <fmt/core.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include "downscaler/support/error.hpp"
#include "downscaler/support/json.hpp"
#include "downscaler/support/json_writer.hpp"
#include "downscaler/support/text.hpp"

namespace downscaler::yaml {
namespace {

std::string tooDeep() { return fmt::format("nested deeper than {} levels", json::maxDepth); }

class Converter {
 public:
  Converter(std::size_t inputBytes, std::size_t lineDepth)
      : budget_(inputBytes * 10 + 1'000'000), lineDepth_(lineDepth) {}

  Document convert(const YAML::Node& root) {
    document_ = {.lines = {{"", root.Mark().line + 1}}};
    write(root, "", 1);
    return std::move(document_);
  }

 private:
  struct Member {
    int line;
    YAML::Node value;
  };
  using Members = std::map<std::string, Member>;

  void spend(const YAML::Node& node, std::size_t depth) {
    if (depth >= json::maxDepth) throw YAML::Exception(node.Mark(), tooDeep());
    const auto cost = 4 + node.Scalar().size();
    if (cost > budget_) throw YAML::Exception(node.Mark(), "its aliases expand to over ten times its size");
    budget_ -= cost;
  }

  // As in kubectl, the last of two equal keys wins, and a key of its own beats one merged in with `<<`.
  void collect(const YAML::Node& map, Members& members, std::size_t depth) {
    spend(map, depth);
    if (map.IsSequence()) {
      for (const auto& item : map) collect(item, members, depth + 1);
      return;
    }
    Members own;
    std::vector<YAML::Node> merged;
    for (const auto& pair : map) {
      spend(pair.first, depth);
      if (pair.first.IsMap() || pair.first.IsSequence()) {
        throw YAML::Exception(pair.first.Mark(), "a key is not text; if this is a template, render it first");
      }
      if (pair.first.Scalar() == "<<") {
        merged.push_back(pair.second);
      } else {
        own.erase(pair.first.Scalar());
        own.emplace(pair.first.Scalar(), Member{.line = pair.first.Mark().line + 1, .value = pair.second});
      }
    }
    members.merge(own);
    for (const auto& source : merged) collect(source, members, depth + 1);
  }

  void writeScalar(const YAML::Node& node) {
    const auto& word = node.Scalar();
    const bool plain = node.Tag() == "?";
    const auto number = plain ? text::parseInteger(word) : std::nullopt;
    if (number && std::to_string(*number) == word) {
      document_.json += word;
    } else if (plain && (text::equalsIgnoringCase(word, "true") || text::equalsIgnoringCase(word, "false"))) {
      document_.json += text::lower(word);
    } else {
      document_.json += json::Node(word).dump();
    }
  }

  void writeChild(const std::string& key, const Member& child, const std::string& path, std::size_t depth) {
    const auto childPath = depth <= lineDepth_ ? fmt::format("{}/{}", path, key) : "";
    if (!childPath.empty()) document_.lines[childPath] = child.line;
    write(child.value, childPath, depth + 1);
  }

  void write(const YAML::Node& node, const std::string& path, std::size_t depth) {
    spend(node, depth);
    auto& out = document_.json;
    if (node.IsScalar()) {
      writeScalar(node);
    } else if (node.IsSequence()) {
      out += '[';
      for (std::size_t index = 0; const YAML::Node& item : node) {
        if (index > 0) out += ',';
        writeChild(std::to_string(index++), {.line = item.Mark().line + 1, .value = item}, path, depth);
      }
      out += ']';
    } else if (node.IsMap()) {
      Members members;
      collect(node, members, depth);
      out += '{';
      for (const auto& [key, member] : members) {
        out.append(out.back() == '{' ? "" : ",").append(json::Node(key).dump()).append(":");
        writeChild(key, member, path, depth);
      }
      out += '}';
    } else {
      out += "null";
    }
  }

  Document document_;
  std::size_t budget_;
  std::size_t lineDepth_;
};

}  // namespace

int Document::lineOf(std::string_view path) const {
  while (!path.empty() && !lines.contains(path)) path = path.substr(0, path.rfind('/'));
  const auto found = lines.find(path);
  return found == lines.end() ? 1 : found->second;
}

std::vector<Document> parse(const std::string& text, std::string_view name, std::size_t lineDepth) {
  try {
    Converter converter(text.size(), lineDepth);
    std::vector<Document> documents;
    for (const auto& root : YAML::LoadAll(text::withLineFeeds(text))) {
      if (!root.IsNull()) documents.push_back(converter.convert(root));
    }
    return documents;
  } catch (const YAML::DeepRecursion& error) {
    throw FileError(name, error.mark.line + 1, tooDeep());
  } catch (const YAML::Exception& error) {
    throw FileError(name, error.mark.line + 1, "not valid YAML: " + error.msg);
  }
}

}  // namespace downscaler::yaml
