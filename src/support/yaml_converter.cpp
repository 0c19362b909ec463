#include "yaml_converter.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <istream>
#include <optional>

#include "downscaler/support/json.hpp"
#include "downscaler/support/json_writer.hpp"
#include "downscaler/support/text.hpp"

namespace downscaler::yaml {
namespace {

/// Feeds the parser, and stops it from reading far without an event. yaml-cpp queues every token of a flow collection
/// that might turn out to be a key, at up to 300 bytes for each punctuation mark.
class GuardedInput final : public std::streambuf {
 public:
  explicit GuardedInput(std::string_view text) : rest_(text) {}

  void sawEvent(const YAML::Mark& mark) {
    marksAhead_ = 0;
    latest_ = mark;
  }

 private:
  int_type underflow() override {
    constexpr std::size_t mostMarksAhead = 4'000'000;
    const auto size = rest_.copy(block_.data(), block_.size());
    if (size == 0) return traits_type::eof();
    marksAhead_ += punctuationIn(rest_.substr(0, size));
    if (marksAhead_ > mostMarksAhead) {
      throw TooLarge(latest_,
                     fmt::format("one [...] or {{...}} has more than the limit of {} punctuation marks; write it in "
                                 "block style, or as several documents",
                                 mostMarksAhead));
    }
    rest_.remove_prefix(size);
    setg(block_.data(), block_.data(), std::next(block_.data(), static_cast<std::ptrdiff_t>(size)));
    return traits_type::to_int_type(block_.front());
  }

  std::string_view rest_;
  std::array<char, 4096> block_{};
  std::size_t marksAhead_ = 0;
  YAML::Mark latest_;
};

/// A value that has been read whole.
struct Value {
  std::string json;
  YAML::Mark mark;
  std::optional<std::string> scalar;  ///< As written; unset for a list or a map.
  bool plain = false;                 ///< A scalar with no quotes or tag.
  std::size_t levels = 1;
  std::vector<std::pair<std::string, int>> lines;  ///< Of its parts, by their paths below it.
};

struct Member {
  int line = 0;
  Value value;
};

/// A list or a map that has begun.
struct Collection {
  bool isMap = false;
  YAML::anchor_t anchor = YAML::NullAnchor;
  Value value;
  std::size_t items = 0;
  std::optional<Value> key;  ///< One that waits for its value.
  std::map<std::string, Member> members;
  std::vector<Member> merged;  ///< The values of `<<`.
};

std::string jsonOf(const std::string& word, bool plain) {
  const auto number = plain ? text::parseInteger(word) : std::nullopt;
  if (number && std::to_string(*number) == word) return word;
  if (plain && (text::equalsIgnoringCase(word, "true") || text::equalsIgnoringCase(word, "false")))
    return text::lower(word);
  return json::Node(word).dump();
}

/// A non-breaking space can make a line that looks like a member part of a key or a text, with no syntax error.
void refuseHardSpaces(const Value& key, const Value& value) {
  if (key.scalar->starts_with(hardSpace) || key.scalar->find(":\u00a0") != std::string::npos)
    throw YAML::Exception(key.mark, "a key has a non-breaking space");
  const bool standsBelow = value.plain && value.mark.line > key.mark.line;
  if (standsBelow && value.scalar->find(":\u00a0") < value.scalar->find(' '))
    throw YAML::Exception(value.mark, "a key is followed by a non-breaking space");
}

/// As in kubectl, a key of the map's own beats one that is merged in, and an earlier source beats a later one.
void merge(json::View source, const Member& origin, std::map<std::string, Member>& members) {
  for (const auto item : source.items()) merge(item, origin, members);
  source.forEachMember([&](std::string_view key, json::View value) {
    members.try_emplace(std::string(key), Member{origin.line, {.json = value.dump(), .levels = origin.value.levels}});
  });
}

class Converter final : public YAML::EventHandler {
 public:
  Converter(GuardedInput& input, ConversionOptions options) : input_(input), options_(options) {}

  std::vector<Document> documents;

  void OnDocumentStart(const YAML::Mark& mark) override {
    // Where a document begins with a token that can begin none, yaml-cpp 0.7 reads empty ones for ever.
    if (mark.pos == lastStart_) throw YAML::Exception(mark, "a comma or other mark stands outside any list or map");
    lastStart_ = mark.pos;
    anchors_.clear();
  }

  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add({.json = "null", .mark = mark, .scalar = ""}, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& word) override {
    add({.json = jsonOf(word, tag == "?"), .mark = mark, .scalar = word, .plain = tag == "?"}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw YAML::Exception(mark, "an alias stands inside its own anchor");
    spendOnAlias(found->second);
    add(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    begin({.anchor = anchor, .value = {.json = "[", .mark = mark}});
  }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    begin({.isMap = true, .anchor = anchor, .value = {.json = "{", .mark = mark}});
  }

  void OnSequenceEnd() override { end(']'); }

  void OnMapEnd() override {
    auto& map = open_.back();
    for (const auto& source : map.merged) merge(json::Parser().parse(source.value.json), source, map.members);
    for (const auto& [key, member] : map.members) append(key, member.line, member.value);
    end('}');
  }

 private:
  void requireShallow(const Value& value) const {
    if (open_.size() + value.levels >= json::maxDepth)
      throw TooLarge(value.mark, fmt::format("nested deeper than {} levels", json::maxDepth));
  }

  /// An anchor is kept as a copy, so it costs as much as an alias.
  void spendOnAlias(const Value& value) {
    const auto cost = value.json.size() + (4 * value.lines.size());
    aliasBytes_ += cost;
    if (aliasBytes_ > options_.aliasBytes)
      throw TooLarge(value.mark,
                     fmt::format("its aliases expand to more than the limit of {} bytes", options_.aliasBytes));
  }

  void begin(Collection collection) {
    requireShallow(collection.value);
    input_.sawEvent(collection.value.mark);
    open_.push_back(std::move(collection));
  }

  void end(char bracket) {
    auto collection = std::move(open_.back());
    open_.pop_back();
    collection.value.json += bracket;
    add(std::move(collection.value), collection.anchor);
  }

  /// Writes an item or a member into the innermost collection.
  void append(const std::string& key, int line, const Value& part) {
    auto& collection = open_.back();
    auto& whole = collection.value;
    if (collection.items++ > 0) whole.json += ',';
    if (collection.isMap) whole.json += json::Node(key).dump() + ':';
    whole.json += part.json;
    whole.levels = std::max(whole.levels, part.levels + 1);
    if (open_.size() > options_.lineDepth) return;
    whole.lines.emplace_back('/' + key, line);
    for (const auto& [path, partLine] : part.lines) whole.lines.emplace_back(fmt::format("/{}{}", key, path), partLine);
  }

  void add(Value value, YAML::anchor_t anchor) {
    requireShallow(value);
    input_.sawEvent(value.mark);
    if (anchor != YAML::NullAnchor) spendOnAlias(anchors_[anchor] = value);

    if (open_.empty()) return addDocument(std::move(value));
    auto& collection = open_.back();
    if (!collection.isMap) return append(std::to_string(collection.items), value.mark.line + 1, value);
    if (collection.key) return addMember(collection, std::move(value));
    if (!value.scalar) throw YAML::Exception(value.mark, "a key is not text; if this is a template, render it first");
    collection.key = std::move(value);
  }

  static void addMember(Collection& map, Value value) {
    const auto key = std::move(*map.key);
    map.key.reset();
    refuseHardSpaces(key, value);
    value.scalar.reset();
    Member member{key.mark.line + 1, std::move(value)};
    if (key.scalar == "<<") {
      map.merged.push_back(std::move(member));
    } else {
      map.members[*key.scalar] = std::move(member);  // As in kubectl, the last of two equal keys wins.
    }
  }

  void addDocument(Value root) {
    if (root.json == "null") return;
    Document document{.json = std::move(root.json), .lines = {{"", root.mark.line + 1}}};
    for (auto& [path, line] : root.lines) document.lines[std::move(path)] = line;
    documents.push_back(std::move(document));
  }

  GuardedInput& input_;
  ConversionOptions options_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Value> anchors_;
  std::size_t aliasBytes_ = 0;
  int lastStart_ = -1;
};

}  // namespace

std::size_t punctuationIn(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](unsigned char one) { return std::ispunct(one) != 0; }));
}

std::vector<Document> convert(std::string_view text, ConversionOptions options) {
  GuardedInput input(text);
  std::istream stream(&input);
  YAML::Parser parser(stream);
  Converter converter(input, options);
  while (parser.HandleNextDocument(converter)) {
  }
  return std::move(converter.documents);
}

}  // namespace downscaler::yaml
