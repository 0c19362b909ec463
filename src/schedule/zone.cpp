#include "downscaler/schedule/zone.hpp"

#include <date/tz.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "downscaler/support/error.hpp"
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

// date/tz ignores the rule at the end of a zone file, which is all that a slim file has for the future.
bool databaseIsSlim() {
  static const bool slim = [] {
    const auto* zone = date::locate_zone("America/New_York");
    const auto winter = zoneHorizon - std::chrono::days(1);
    return zone->get_info(winter).offset == zone->get_info(winter - std::chrono::days(180)).offset;
  }();
  return slim;
}

}  // namespace

Zone Zone::named(std::string_view name) {
  const auto* row =
      std::ranges::find_if(zoneNames, [&](auto entry) { return text::equalsIgnoringCase(entry.name, name); });
  if (row == zoneNames.end()) {
    throw InputError(text::quote(name) + " is not an IANA time zone", adviceOn(name));
  }
  Zone zone;
  if (row->zones == "Etc/UTC") return zone;
  bool slim = false;
  try {
    zone.zone_ = date::locate_zone(row->zones);
    slim = databaseIsSlim();
  } catch (const std::runtime_error&) {
    throw InputError(fmt::format("this host has no zone file for {}", row->zones),
                     "install or update its tzdata package");
  }
  if (slim) {
    throw InputError("this host's time zone files are of the slim kind, which lists no future clock changes",
                     "rebuild /usr/share/zoneinfo with `zic -b fat`, or use the image");
  }
  return zone;
}

Zone::Offset Zone::offsetAt(Instant instant) const {
  if (zone_ == nullptr) return {.fromUtc = Seconds(0), .until = endOfTime};
  const auto info = zone_->get_info(instant);
  return {.fromUtc = info.offset, .until = info.end};
}

}  // namespace downscaler::schedule
