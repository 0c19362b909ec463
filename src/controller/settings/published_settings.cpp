#include "downscaler/controller/published_settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "downscaler/net/url.hpp"
#include "downscaler/support/files.hpp"
#include "downscaler/support/gzip.hpp"
#include "downscaler/support/json_writer.hpp"
#include "downscaler/support/yaml.hpp"

namespace downscaler::controller {
namespace {

using json::Node;

constexpr std::int64_t settingsFormat = 1;
constexpr std::size_t mostPlainFileBytes = std::size_t{64} << 10U;
constexpr std::size_t mostFileBytes = 16 * mebibyte;
constexpr std::size_t mostFileValues = 500'000;

Node datesOf(const schedule::Calendar& calendar) {
  auto dates = Node::array();
  for (const auto& [first, last, name] : calendar)
    dates.push(Node::array({schedule::formatDay(first), schedule::formatDay(last), name}));
  return dates;
}

schedule::Calendar calendarOf(json::View dates) {
  const auto dayOf = [](json::View date) {
    text::Scanner scanner(date.text());
    return schedule::Day(scanDate(scanner));
  };
  schedule::Calendar calendar;
  for (const auto holiday : dates.items()) {
    const auto parts = holiday.items();
    if (parts.size() < 3) throw InputError("a holiday lacks its dates or its name");
    calendar.push_back({.first = dayOf(parts[0]), .last = dayOf(parts[1]), .name = parts[2].str()});
  }
  return calendar;
}

/// By name.
std::map<std::string, Node> contentsOf(const SettingsFiles& files) {
  std::map<std::string, Node> contents;
  if (files.policy) contents.emplace(SettingsFiles::policyName, withoutComments(*files.policy));
  if (files.kinds) contents.emplace(SettingsFiles::kindsName, withoutComments(*files.kinds));
  for (const auto& [name, calendar] : files.calendars)
    contents.emplace(SettingsFiles::calendarName(name), datesOf(calendar));
  return contents;
}

SettingsFiles filesOf(json::View contents) {
  SettingsFiles files;
  const auto calendarPrefix = SettingsFiles::calendarName("");
  contents.forEachMember([&](std::string_view name, json::View content) {
    if (name == SettingsFiles::policyName) files.policy = content.str();
    if (name == SettingsFiles::kindsName) files.kinds = content.str();
    if (name.starts_with(calendarPrefix))
      files.calendars.emplace(name.substr(calendarPrefix.size()), calendarOf(content));
  });
  return files;
}

Node withoutFiles(const PublishedSettings& settings) {
  auto flags = Node::array();
  for (const auto& [name, values, origin] : settings.flags)
    flags.push(Node::object({{"name", name}, {"values", Node::arrayOf(values)}, {"origin", origin}}));
  auto rejected = Node::array();
  for (const auto& [name, path, line, error] : settings.rejected)
    rejected.push(Node::object({{"name", name}, {"path", path}, {"line", line}, {"error", error}}));

  auto root = Node::object({{"format", settingsFormat}, {"version", settings.version}, {"scope", settings.scope}});
  if (const auto& deployment = settings.deployment) {
    root.set("deployment",
             Node::object({{"name", deployment->name}, {"uid", deployment->uid}, {"revision", deployment->revision}}));
  }
  for (const auto& [ns, length] : settings.wakeAhead) root.setAt({"wakeAheadSeconds", ns.str()}, length.count());
  if (!settings.nodeGroups.empty()) root.set("nodeGroups", Node::arrayOf(settings.nodeGroups));
  return root.set("flags", flags)
      .set("activator", settings.hasActivator)
      .set("activityQuery", settings.hasActivityQuery)
      .set("rejected", rejected);
}

/// Throws InputError.
PublishedSettings settingsIn(json::View root, const std::string& packedFiles) {
  if (root["format"].integer() != settingsFormat) throw InputError("it is of another format");
  PublishedSettings settings{.scope = root["scope"].str(),
                             .version = root["version"].str(),
                             .hasActivator = root["activator"].boolean() == true,
                             .hasActivityQuery = root["activityQuery"].boolean() == true,
                             .files = filesOf(root["files"]),
                             .missing = root["missing"].texts()};
  if (const auto deployment = root["deployment"]; deployment.exists())
    settings.deployment = {deployment["name"].str(), deployment["uid"].str(), deployment["revision"].str()};
  root["wakeAheadSeconds"].forEachMember([&](std::string_view ns, json::View seconds) {
    settings.wakeAhead.emplace(ns,
                               std::clamp(Seconds(seconds.integer().value_or(0)), Seconds(0), plan::longestWakeAhead));
  });
  for (const auto name : root["nodeGroups"].items()) settings.nodeGroups.insert(name.str());
  for (const auto flag : root["flags"].items())
    settings.flags.push_back({flag["name"].str(), flag["values"].texts(), flag["origin"].str()});
  for (const auto file : root["rejected"].items()) {
    settings.rejected.push_back({file["name"].str(), file["path"].str(),
                                 static_cast<int>(file["line"].integer().value_or(0)), file["error"].str()});
  }
  if (!packedFiles.empty())
    settings.files =
        filesOf(json::Parser().parseAtMost(mostFileValues, gunzip(net::decodeBase64(packedFiles), mostFileBytes)));
  return settings;
}

}  // namespace

std::string withoutComments(const std::string& content) {
  std::vector<std::string> documents;
  for (const auto& document : yaml::parseSettings(content, "")) documents.push_back(yaml::fromJson(document.json));
  return text::join(documents, "---\n");
}

std::vector<std::string> SettingsFiles::names() const {
  std::vector<std::string> all;
  if (policy) all.emplace_back(policyName);
  if (kinds) all.emplace_back(kindsName);
  for (const auto& entry : calendars) all.push_back(calendarName(entry.first));
  return all;
}

RejectedFile RejectedFile::of(std::string_view name, std::string path, const FileError& error) {
  return {std::string(name), std::move(path), error.line(), std::string(text::prefix(error.detail(), 1000))};
}

std::string PublishedSettings::key() const {
  text::Fingerprint print;
  print.add(scope);
  return fmt::format("scope-{:016x}.json", print.value());
}

PublishedSettings::Entry PublishedSettings::encode(std::size_t room) const {
  auto contents = contentsOf(files);
  std::vector<std::string> leftOut;
  for (;;) {
    auto all = Node::object();
    for (const auto& [name, content] : contents) all.set(name, content);
    auto plain = all.dump();
    const bool readable = plain.size() <= mostFileBytes && json::mostValuesIn(plain) <= mostFileValues;

    auto root = withoutFiles(*this);
    root.set("missing", Node::arrayOf(leftOut));
    std::string packed;
    if (plain.size() <= std::min(mostPlainFileBytes, room / 2)) {
      root.set("files", all);
    } else if (readable && !contents.empty()) {
      packed = gzip(std::move(plain));
    }
    Entry entry{root.dump(), net::encodeBase64(packed)};
    if (contents.empty() || (readable && entry.json.size() + packed.size() <= room)) return entry;

    const auto largest =
        std::ranges::max_element(contents, {}, [](const auto& file) { return file.second.dump().size(); });
    leftOut.push_back(largest->first);
    contents.erase(largest);
  }
}

std::optional<PublishedSettings> PublishedSettings::decode(const Entry& entry) {
  try {
    return settingsIn(json::Parser().parse(entry.json), entry.packedFiles);
  } catch (const InputError&) {
    return std::nullopt;  // Its daemon writes it again, and one entry must not cost the others.
  }
}

std::vector<PublishedSettings> PublishedSettings::readAll(json::View configMap) {
  std::vector<PublishedSettings> all;
  configMap["data"].forEachMember([&](std::string_view key, json::View entry) {
    const auto packed = configMap["binaryData"][packedKeyBeside(std::string(key))];
    if (auto settings = decode({entry.str(), packed.str()})) all.push_back(std::move(*settings));
  });
  return all;
}

}  // namespace downscaler::controller
