#include "downscaler/schedule/zone.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "downscaler/support/error.hpp"
#include "downscaler/support/files.hpp"
#include "zone_file.hpp"
#include "zone_names.hpp"

namespace downscaler::schedule {
namespace {

constexpr auto abbreviations = std::to_array<Name>({
    {"PST PDT PT", "America/Los_Angeles"},
    {"MDT MT", "America/Denver"},
    {"CST CDT CT", "America/Chicago or Asia/Shanghai"},
    {"EDT ET", "America/New_York"},
    {"BRT", "America/Sao_Paulo"},
    {"BST", "Europe/London"},
    {"WEST", "Europe/Lisbon"},
    {"CEST MEZ MESZ", "Europe/Berlin or Europe/Paris"},
    {"EEST", "Europe/Athens or Europe/Helsinki"},
    {"MSK", "Europe/Moscow"},
    {"SAST", "Africa/Johannesburg"},
    {"IST", "Asia/Kolkata, Europe/Dublin or Asia/Jerusalem"},
    {"SGT", "Asia/Singapore"},
    {"HKT", "Asia/Hong_Kong"},
    {"JST", "Asia/Tokyo"},
    {"KST", "Asia/Seoul"},
    {"AEST AEDT", "Australia/Sydney or Australia/Brisbane"},
    {"AWST", "Australia/Perth"},
    {"NZST NZDT", "Pacific/Auckland"},
});

std::optional<std::string> adviceOnOffset(std::string_view name) {
  text::Scanner scanner(name);
  if (!scanner.take("UTC")) scanner.take("GMT");
  const bool east = scanner.skipSpace().take("+");
  if (!east && !scanner.take("-")) return std::nullopt;
  std::string advice = "name a place such as Europe/Berlin, which follows daylight saving";
  const auto hours = scanner.skipSpace().number(1, 2);
  scanner.take(":00");
  if (hours && *hours <= (east ? 14 : 12) && scanner.done()) {
    advice += fmt::format(", or write Etc/GMT{}{} (its sign is reversed)", east ? '-' : '+', *hours);
  }
  return advice;
}

std::string adviceOn(std::string_view name) {
  for (const auto& row : abbreviations) {
    for (const auto abbreviation : text::split(row.name, ' ')) {
      if (text::equalsIgnoringCase(abbreviation, name)) return fmt::format("write {}", row.zones);
    }
  }
  if (auto advice = adviceOnOffset(name)) return *advice;
  std::vector<std::string_view> names;
  for (const auto& row : zoneNames) {
    const auto city = row.name.substr(row.name.rfind('/') + 1);
    if (text::equalsIgnoringCase(city, text::replaceAll(name, " ", "_"))) return fmt::format("write {}", row.name);
    names.push_back(row.name);
  }
  const auto nearest = text::nearest(name, names);
  return nearest.empty() ? "write a name like Europe/Berlin" : fmt::format("the nearest name is {}", nearest);
}

constexpr const char* systemsZone = "/etc/localtime";

const Name* rowOf(std::string_view name) {
  const auto* row =
      std::ranges::find_if(zoneNames, [&](auto entry) { return text::equalsIgnoringCase(entry.name, name); });
  return row != zoneNames.end() ? row : nullptr;
}

/// A name, a path or a POSIX rule. A path into a database of zones stands for the name.
std::string localSetting() {
  const char* variable = std::getenv("TZ");  // NOLINT(concurrency-mt-unsafe): nothing sets one.
  std::string setting = variable != nullptr ? variable : systemsZone;
  if (setting.starts_with(':')) setting.erase(0, 1);
  if (setting.starts_with("posix/")) setting.erase(0, setting.find('/') + 1);
  if (!setting.starts_with('/')) return setting;
  std::error_code ignored;
  const auto path = std::filesystem::canonical(setting, ignored).string();
  constexpr std::string_view database = "/zoneinfo/";
  const auto place = path.rfind(database);
  const auto name = place != std::string::npos ? path.substr(place + database.size()) : "";
  return rowOf(name) != nullptr ? name : setting;
}

}  // namespace

Zone Zone::named(std::string_view name) {
  const auto* row = rowOf(name);
  if (row == nullptr) throw InputError(text::quote(name) + " is not an IANA time zone", adviceOn(name));
  if (row->zones == "Etc/UTC") return {};
  static std::map<std::string_view, Offsets> known;
  auto& offsets = known[row->zones];
  if (offsets.empty()) offsets = offsetsInFile(builtInZoneFile(row->zones));
  return {row->name, &offsets};
}

Zone Zone::local() {
  static const auto zone = []() -> Zone {
    const auto setting = localSetting();
    if (rowOf(setting) != nullptr) return named(setting);
    try {
      static const auto offsets =
          setting.starts_with('/') ? offsetsInFile(readFile(setting, mebibyte)) : offsetsByRule(setting);
      return {"", &offsets};
    } catch (const std::runtime_error&) {
      // A system with no zone of its own has UTC.
      return setting.empty() || setting == systemsZone ? Zone() : Zone("", nullptr);
    }
  }();
  return zone;
}

const Zone::Offset& Zone::offsetAt(Instant instant) const {
  static const Offset utc{.abbreviation = "UTC"};
  if (offsets_ == nullptr) return utc;
  return *std::ranges::upper_bound(offsets_->begin(), offsets_->end() - 1, instant, {}, &Offset::until);
}

Instant Zone::instantAt(Instant clock) const {
  // No zone is a whole day ahead.
  for (Instant from = clock - std::chrono::days(1);; from = offsetAt(from).until) {
    const auto& offset = offsetAt(from);
    if (clock - offset.fromUtc < offset.until) return std::max(clock - offset.fromUtc, from);
  }
}

}  // namespace downscaler::schedule
