#include "downscaler/policy/policy_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "downscaler/policy/resolver.hpp"
#include "downscaler/support/log.hpp"
#include "downscaler/support/yaml.hpp"

namespace downscaler::policy {
namespace {

using json::View;

/// A list stands for its items, with commas between them.
std::string textOf(View value) {
  if (value.isObject()) throw InputError("expected a value, not a map");
  if (!value.isArray()) return std::string(text::trim(value.scalar()));
  std::vector<std::string> items;
  for (const auto item : value.items()) items.push_back(textOf(item));
  return text::join(items, ", ");
}

bool switchOf(View value) {
  const auto word = text::lower(textOf(value));
  if (word == "yes" || word == "on" || word == "no" || word == "off") return word == "yes" || word == "on";
  if (const auto on = text::parseBoolean(word)) return *on;
  throw InputError(text::quote(word) + " is not a switch", "write true or false");
}

void checkExpression(View expression) {
  const auto operation = expression["operator"].text();
  const bool listsValues = operation == "In" || operation == "NotIn";
  if (!listsValues && operation != "Exists" && operation != "DoesNotExist")
    throw InputError(text::quote(operation) + " is not an operator", "write In, NotIn, Exists or DoesNotExist");
  if (expression["key"].text().empty() || listsValues == expression["values"].items().empty())
    throw InputError("an expression needs a key, and a list of values only with In or NotIn");
}

Selector selectorOf(View value) {
  // A condition that was left blank would otherwise match every namespace.
  if (!value.isObject() && textOf(value).empty())
    throw InputError("it is empty", "write a selector, or remove the key to match all");
  if (!value.isObject()) return Selector::parse(textOf(value));
  value.forEachMember([](std::string_view key, View member) {
    if (key == "matchLabels" ? !member.isObject() : key != "matchExpressions" || !member.isArray())
      throw InputError(text::quote(key) + " is not the map matchLabels or the list matchExpressions",
                       "put labels under matchLabels");
  });
  std::ranges::for_each(value["matchExpressions"].items(), checkExpression);
  return Selector::of(value);
}

Key keyNamed(std::string_view written) {
  auto name = text::lower(text::trim(written));
  if (name.starts_with(keyPrefix)) name.erase(0, keyPrefix.size());
  if (const auto key = keyOf(std::string(keyPrefix) + name); key && key != Key::Wake) return *key;
  throw InputError(text::quote(written) + " is not a setting",
                   text::suggest(name, allNames(), "use the key of an annotation"));
}

/// Whether `earlier` matches all that `later` does.
bool covers(const CentralRule& earlier, const CentralRule& later) {
  const auto names = text::items(later.namespacesText);
  const bool coversNames =
      earlier.namespaces.empty() || earlier.namespacesText == later.namespacesText ||
      (!names.empty() && std::ranges::all_of(names, [&](std::string_view name) {
        return name.find_first_of(".*+?[(|\\") == std::string_view::npos && earlier.namespaces.match(name, false);
      }));
  return coversNames && earlier.namespaceSelector.covers(later.namespaceSelector) &&
         earlier.selector.covers(later.selector);
}

class Reader {
 public:
  explicit Reader(Config config) : resolver_(std::move(config)) {}

  PolicyFile read(const std::vector<yaml::Document>& documents) && {
    json::Parser parser;
    // A rule may name a schedule that stands below it.
    for (const bool rules : {false, true}) {
      for (const auto& document : documents) {
        document_ = &document;
        attempt("", [&] { readDocument(parser.parse(document.json), rules); });
      }
    }
    std::ranges::stable_sort(result_.flaws, {}, &PolicyFile::Flaw::line);
    return std::move(result_);
  }

 private:
  void note(const std::string& path, Notice notice, bool fatal) {
    if (fatal) notice.severity = Severity::Error;
    result_.flaws.push_back({std::move(notice), document_->lineOf(path)});
  }

  template <typename Step>
  void attempt(const std::string& path, Step step, Code code = Code::InvalidValue) {
    try {
      step();
    } catch (const InputError& error) {
      note(path, {code, error.problem(), error.fix()}, true);
    }
  }

  /// Gives `visit` each member that has one of the keys, as that is spelt here.
  template <typename Visit>
  void forEachKnown(View map, const std::string& path, const std::vector<std::string_view>& keys, Visit visit) {
    if (!map.isObject()) throw InputError("expected a map with " + text::join(keys, ", "));
    map.forEachMember([&](std::string_view written, View value) {
      const auto place = fmt::format("{}/{}", path, written);
      const auto key = std::ranges::find_if(keys, [&](auto one) { return text::equalsIgnoringCase(one, written); });
      if (key != keys.end()) return attempt(place, [&] { visit(*key, value, place); });
      const bool isSetting = keyOf(std::string(keyPrefix).append(written)) && !path.empty();
      note(place,
           {Code::UnknownKey, text::quote(written) + " is not a key here",
            isSetting ? "put it under set" : text::suggest(written, keys, "write one of " + text::join(keys, ", "))},
           true);
    });
  }

  void readDocument(View root, bool rules) {
    if (rules && !root.isObject()) return;
    const auto flaws = result_.flaws.size();
    std::vector<std::pair<View, std::string>> wanted;
    forEachKnown(root, "", {"schedules", "rules", "$schema"},
                 [&](std::string_view key, View value, const std::string& path) {
                   if (value.exists() && key == (rules ? "rules" : "schedules")) wanted.emplace_back(value, path);
                 });
    if (rules) result_.flaws.resize(flaws);  // They were noted the first time.
    for (const auto& part : wanted)
      attempt(part.second,
              [&] { rules ? readRules(part.first, part.second) : readSchedules(part.first, part.second); });
  }

  void readSchedules(View schedules, const std::string& path) {
    if (!schedules.isObject()) throw InputError("expected a map of names to settings");
    auto& all = result_.ruleSet.schedules;
    schedules.forEachMember([&](std::string_view name, View settings) {
      if (all.size() == mostSchedules)
        throw InputError(fmt::format("more than the limit of {} schedules", mostSchedules));
      const auto place = fmt::format("{}/{}", path, name);
      attempt(place, [&] {
        const auto [entry, added] = all.try_emplace(text::lower(text::trim(name)));
        if (!added) throw InputError(text::quote(name) + " is defined twice", "keep one");
        entry->second = readSettings(settings, place, false);
      });
    });
  }

  Tags readSettings(View map, const std::string& path, bool mayNameSchedule) {
    if (!map.isObject())
      throw InputError("expected a map of settings", "write one like {uptime: Mon-Fri 08:00-18:00 UTC}");
    Tags settings;
    map.forEachMember([&](std::string_view written, View value) {
      const auto place = fmt::format("{}/{}", path, written);
      std::optional<Key> key;
      const auto findKey = [&] {
        if (!value.exists() && written.find(' ') != std::string_view::npos)
          throw InputError(text::quote(written) + " is not a setting",
                           "within { }, put a value that has a comma in quotes");
        key = keyNamed(written);
      };
      attempt(place, findKey, Code::UnknownKey);
      if (!key) return;
      attempt(place, [&] {
        const Tag tag{Symbol(annotationOf(*key)), Symbol(textOf(value))};
        if (tag.value.empty()) throw InputError(fmt::format("{} has no value", written), "give it one, or remove it");
        if (key != Key::Exclude && text::unquote(tag.value.view()).empty()) return;  // Unset, as in an annotation.
        if (lookup(settings, tag.key.view()))
          throw InputError(fmt::format("{} is set twice", nameOf(*key)), "keep one");
        key == Key::Schedule ? checkScheduleName(tag.value.view(), mayNameSchedule) : checkValue(tag, place);
        settings.push_back(tag);
      });
    });
    return settings;
  }

  void checkScheduleName(std::string_view name, bool allowed) const {
    if (!allowed) throw InputError("a schedule cannot name another", "repeat its keys, or use a YAML anchor");
    if (result_.ruleSet.schedule(name) == nullptr)
      throw InputError(text::quote(name) + " is not a schedule", result_.ruleSet.suggestSchedule(name));
  }

  void checkValue(const Tag& tag, const std::string& path) {
    const Tags alone{tag};
    const std::array layers{Layer{.source = {.level = Level::Rule}, .annotations = &alone}};
    const auto policy = resolver_.resolve(layers);
    for (const auto& problem : policy->problems) {
      if (problem.source.level == Level::Rule &&
          (problem.code != Code::IgnoredSetting || tag.key == annotationOf(Key::HourlyCost)))
        note(path, static_cast<const Notice&>(problem), problem.invalidates());
    }
  }

  void readRules(View list, const std::string& path) {
    if (!list.isArray()) throw InputError("expected a list of rules", "start each with - name:");
    auto& rules = result_.ruleSet.rules;
    for (std::size_t index = 0; const auto entry : list.items()) {
      if (rules.size() == mostRules) throw InputError(fmt::format("more than the limit of {} rules", mostRules));
      const auto place = fmt::format("{}/{}", path, index++);
      const auto flaws = result_.flaws.size();
      CentralRule rule{.name = fmt::format("#{}", rules.size() + 1), .line = document_->lineOf(place)};
      attempt(place, [&] { readRule(entry, place, rule); });
      if (result_.flaws.size() == flaws) {
        checkEffect(rule, place);
        sound_.push_back(rules.size());
      }
      rules.push_back(std::move(rule));
    }
  }

  void readNamespaces(View value, CentralRule& rule) {
    constexpr std::size_t mostPatternBytes = 500'000;
    constexpr std::size_t mostPatterns = 20'000;
    rule.namespacesText = textOf(value);
    patterns_ += text::items(rule.namespacesText).size();
    patternBytes_ += rule.namespacesText.size();
    if (patterns_ > mostPatterns || patternBytes_ > mostPatternBytes)
      throw InputError(fmt::format("the file has more than the limit of {} patterns, or of {} bytes of them",
                                   mostPatterns, mostPatternBytes),
                       "select namespaces by label");
    rule.namespaces = Patterns(rule.namespacesText);
    if (rule.namespaces.empty()) throw InputError("it is empty", "write patterns, or remove the key to match all");
  }

  void readRule(View entry, const std::string& path, CentralRule& rule) {
    forEachKnown(entry, path,
                 {"name", "namespaceSelector", "namespaces", "selector", "set", "locked", "allow", "maxOptOut"},
                 [&](std::string_view key, View value, const std::string& place) {
                   if (key == "name") rule.name = text::prefix(textOf(value), 100);
                   if (key == "namespaceSelector") rule.namespaceSelector = selectorOf(value);
                   if (key == "selector") rule.selector = selectorOf(value);
                   if (key == "namespaces") readNamespaces(value, rule);
                   if (key == "set") rule.settings = readSettings(value, place, true);
                   if (key == "locked") rule.locked = switchOf(value);
                   if (key == "maxOptOut") rule.maxOptOut = parseDuration(textOf(value));
                   if (key != "allow") return;
                   const auto list = textOf(value);
                   for (const auto name : text::items(list)) rule.allowed.add(keyNamed(name));
                 });
    if (std::ranges::count(result_.ruleSet.rules, rule.name, &CentralRule::name) > 0)
      throw InputError(fmt::format("an earlier rule is also called {}", text::quote(rule.name)),
                       "give each a name of its own");
  }

  /// With those of its schedule.
  [[nodiscard]] std::set<Symbol> keysOf(const CentralRule& rule) const {
    std::set<Symbol> keys;
    for (const auto& tag : rule.settings) {
      if (tag.key != annotationOf(Key::Schedule)) {
        keys.insert(tag.key);
        continue;
      }
      for (const auto& inner : result_.ruleSet.schedule(tag.value.view())->second) keys.insert(inner.key);
    }
    if (rule.locked) keys.emplace("locked");
    if (rule.maxOptOut) keys.emplace("maxOptOut");
    return keys;
  }

  void checkEffect(const CentralRule& rule, const std::string& path) {
    auto open = keysOf(rule);
    if (open.empty())
      return note(path,
                  {Code::IgnoredSetting, fmt::format("rule {} sets nothing", text::quote(rule.name)),
                   "give it set, locked or maxOptOut"},
                  false);
    if (!rule.locked && rule.allowed != KeySet())
      note(path, {Code::IgnoredSetting, "allow has no effect on a rule that is not locked", "set locked: true"}, false);
    for (const auto key : allKeys()) {
      if (!isForSingleObjects(key) || !rule.selector.requirements.empty() || !open.contains(Symbol(annotationOf(key))))
        continue;
      note(path,
           {Code::IgnoredSetting, fmt::format("{} has no effect in a rule without a selector", nameOf(key)),
            "add one that matches the labels of those objects"},
           false);
    }

    std::vector<std::string> hiders;
    for (const auto index : sound_) {
      const auto& earlier = result_.ruleSet.rules[index];
      if (!covers(earlier, rule)) continue;
      const auto theirs = keysOf(earlier);
      if (std::erase_if(open, [&](const Symbol& key) { return theirs.contains(key); }) > 0)
        hiders.push_back(text::quote(earlier.name));
      if (open.empty()) break;
    }
    if (!open.empty()) return;
    note(path,
         {Code::HiddenRule,
          fmt::format("rule {} is hidden by {}, which comes first, matches all that it does and sets the same keys",
                      text::quote(rule.name), text::join(hiders, " and ")),
          "move it up, or remove it"},
         false);
  }

  Resolver resolver_;
  const yaml::Document* document_ = nullptr;
  std::vector<std::size_t> sound_;  // The rules that were read without a flaw.
  std::size_t patterns_ = 0;
  std::size_t patternBytes_ = 0;
  PolicyFile result_;
};

}  // namespace

PolicyFile parsePolicyFile(const std::string& content, Config config) {
  constexpr std::size_t depthOfSettings = 4;
  try {
    return Reader({.spanDefaults = config.spanDefaults, .calendars = std::move(config.calendars)})
        .read(yaml::parseSettings(content, "", depthOfSettings));
  } catch (const FileError& error) {
    return {.flaws = {{{Code::UnreadableFile, error.detail(), "", Severity::Error}, std::max(error.line(), 1)}}};
  }
}

RuleSet loadPolicyFile(const std::string& content, std::string_view path, const Config& config) {
  auto [ruleSet, flaws] = parsePolicyFile(content, config);
  if (const auto fatal = std::ranges::find_if(flaws, &Notice::isError); fatal != flaws.end())
    throw FileError(path, fatal->line, fatal->text());
  for (const auto& flaw : flaws) log::notice({flaw.code, fmt::format("{}:{}: {}", path, flaw.line, flaw.text())});
  return std::move(ruleSet);
}

}  // namespace downscaler::policy
