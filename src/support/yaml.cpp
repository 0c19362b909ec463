#include "downscaler/support/yaml.hpp"

#include <fmt/core.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <optional>
#include <utility>

#include "downscaler/support/error.hpp"
#include "downscaler/support/files.hpp"
#include "downscaler/support/json.hpp"
#include "downscaler/support/text.hpp"
#include "yaml_converter.hpp"

namespace downscaler::yaml {
namespace {

/// Names the invisible character that is the likeliest cause of an error near that line, if there is one.
void blameBlanks(std::string_view text, std::string_view name, int errorLine) {
  const bool isJson = text::trim(text).find_first_of("{[") == 0;
  std::optional<std::pair<int, std::string_view>> suspect;
  for (int number = 1; !text.empty() && number <= errorLine + 1; ++number) {
    const auto line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const auto content = line.substr(std::min(line.find_first_not_of(" -"), line.size()));
    if (number + 2 < errorLine || text::trim(content).empty() || text::trim(content).starts_with('#')) continue;
    if (content.starts_with('\t') && !isJson) suspect = {number, "it is indented with a tab"};
    if (content.starts_with(hardSpace) || content.find(":\u00a0") != std::string_view::npos)
      suspect = {number, "it has a non-breaking space (U+00A0), as text from a web page or chat may"};
    if (suspect && number >= errorLine) break;
  }
  if (suspect)
    throw FileError(name, suspect->first, fmt::format("not valid YAML: {}; use plain spaces", suspect->second));
}

std::vector<Document> convertOrBlame(const std::string& text, std::string_view name, ConversionOptions options) {
  try {
    return convert(text::withLineFeeds(text), options);
  } catch (const YAML::DeepRecursion& error) {
    throw FileError(name, error.mark.line + 1, fmt::format("nested deeper than {} levels", json::maxDepth));
  } catch (const TooLarge& error) {
    throw FileError(name, error.mark.line + 1, error.msg);
  } catch (const YAML::Exception& error) {
    blameBlanks(text::withLineFeeds(text), name, error.mark.line + 1);
    throw FileError(name, error.mark.line + 1, "not valid YAML: " + error.msg);
  }
}

void emit(YAML::Emitter& out, json::View value) {
  if (value.isObject()) {
    out << YAML::BeginMap;
    value.forEachMember([&](std::string_view key, json::View member) { emit(out << std::string(key), member); });
    out << YAML::EndMap;
  } else if (value.isArray()) {
    out << (value.items().empty() ? YAML::Flow : YAML::Block) << YAML::BeginSeq;
    for (const auto item : value.items()) emit(out, item);
    out << YAML::EndSeq;
  } else if (value.isString()) {
    out << YAML::DoubleQuoted << value.str();
  } else {
    value.exists() ? out << value.dump() : out << YAML::LowerNull << YAML::Null;
  }
}

}  // namespace

std::string fromJson(std::string_view json) {
  json::Parser parser;
  YAML::Emitter out;
  emit(out, parser.parse(json));
  return std::string(out.c_str()) + "\n";
}

int Document::lineOf(std::string_view path) const {
  while (!path.empty() && !lines.contains(path)) path = path.substr(0, path.rfind('/'));
  const auto found = lines.find(path);
  return found == lines.end() ? 1 : found->second;
}

std::vector<Document> parse(const std::string& text, std::string_view name, std::size_t lineDepth) {
  return convertOrBlame(text, name, {.lineDepth = lineDepth, .aliasBytes = (text.size() * 10) + 1'000'000});
}

std::vector<Document> parseSettings(const std::string& text, std::string_view name, std::size_t lineDepth) {
  constexpr std::size_t mostMarks = 200'000;
  if (punctuationIn(text) > mostMarks)
    throw FileError(name, 0, fmt::format("it has more than the limit of {} punctuation marks", mostMarks));
  return convertOrBlame(text, name, {.lineDepth = lineDepth, .aliasBytes = mebibyte});
}

}  // namespace downscaler::yaml
