#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace downscaler::yaml {

struct Document {
  std::string json;
  /// Where each key and item starts, by its path: "" for the document, "/items/0/kind" for a key.
  std::map<std::string, int, std::less<>> lines;

  /// The line of the path, or of the nearest thing around it.
  [[nodiscard]] int lineOf(std::string_view path) const;
};

/// Every document that is not empty, as JSON. Lines are noted down to `lineDepth` levels. Throws FileError.
std::vector<Document> parse(const std::string& text, std::string_view name, std::size_t lineDepth = 0);

/// The same for a file that the daemon reads, with limits that keep it well within its memory.
std::vector<Document> parseSettings(const std::string& text, std::string_view name, std::size_t lineDepth = 0);

/// The same content as YAML. Texts are in quotes, so that none is read back as anything else.
std::string fromJson(std::string_view json);

}  // namespace downscaler::yaml
