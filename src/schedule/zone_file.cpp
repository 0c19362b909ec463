#include "zone_file.hpp"

#include <date/date.h>

// Since C++20 the standard has this name too, and ptz.h would see both.
namespace Posix {  // NOLINT(readability-identifier-naming)
using date::hh_mm_ss;
}

#include <date/ptz.h>

#include <algorithm>

#include "downscaler/support/text.hpp"
#include "zone_files.hpp"

namespace downscaler::schedule {
namespace {

/// Takes the parts of a file from its front.
class Bytes {
 public:
  explicit Bytes(std::string_view rest) : rest_(rest) {}

  std::string_view take(std::size_t count) {
    if (count > rest_.size()) throw std::runtime_error("the zone file is cut short");
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }
  template <typename Integer>
  Integer number() {
    std::uint64_t value = 0;
    for (const char byte : take(sizeof(Integer))) value = value << 8U | static_cast<unsigned char>(byte);
    return static_cast<Integer>(value);
  }
  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

struct Header {
  explicit Header(Bytes& bytes) {
    if (!bytes.take(20).starts_with("TZif")) throw std::runtime_error("it is no zone file");
    for (auto* count : {&utcFlags, &standardFlags, &leaps, &changes, &types, &letters})
      *count = bytes.number<std::uint32_t>();
  }

  [[nodiscard]] std::size_t dataBytes(std::size_t ofATime) const {
    return (changes * (ofATime + 1)) + (types * 6) + letters + (leaps * (ofATime + 4)) + standardFlags + utcFlags;
  }

  std::size_t utcFlags = 0, standardFlags = 0, leaps = 0, changes = 0, types = 0, letters = 0;
};

void addByRule(Offsets& offsets, std::string_view rule, Instant from) {
  const Posix::time_zone zone{std::string(rule)};
  while (from != endOfTime) {
    const auto info = zone.get_info(from);
    from = info.end < zoneHorizon ? std::max(info.end, from + Seconds(1)) : endOfTime;
    // A name like <+03> is quoted.
    auto name = info.abbrev;
    std::erase_if(name, [](char letter) { return letter == '<' || letter == '>'; });
    offsets.push_back({info.offset, from, name});
  }
}

}  // namespace

std::string_view builtInZoneFile(std::string_view name) {
  return std::ranges::find(zoneFiles, name, &ZoneFile::name)->content;
}

Offsets offsetsInFile(std::string_view file) {
  Bytes bytes(file);
  bytes.take(Header(bytes).dataBytes(4));  // The same, with times of 32 bits.
  const Header header(bytes);
  Bytes data(bytes.take(header.dataBytes(8)));
  Bytes times(data.take(header.changes * 8));
  Bytes typeOfChange(data.take(header.changes));
  const auto types = data.take(header.types * 6);
  const auto names = data.take(header.letters);
  const auto offsetOf = [&](std::size_t index) {
    Bytes type(types);
    type.take(index * 6);
    const Seconds fromUtc(type.number<std::int32_t>());
    type.take(1);
    Bytes name(names);
    name.take(type.number<std::uint8_t>());
    return Zone::Offset{fromUtc, endOfTime, std::string(name.rest().substr(0, name.rest().find('\0')))};
  };

  Offsets offsets{offsetOf(0)};
  Instant latest;
  while (!times.rest().empty()) {
    offsets.back().until = latest = Instant(Seconds(times.number<std::int64_t>()));
    offsets.push_back(offsetOf(typeOfChange.number<std::uint8_t>()));
  }
  // A slim file leaves the coming years to the rule at its end.
  if (const auto rule = text::trim(bytes.rest());
      rule.find(',') != std::string_view::npos && latest + std::chrono::days(365) < zoneHorizon) {
    offsets.pop_back();
    addByRule(offsets, rule, latest);
  }
  return offsets;
}

Offsets offsetsByRule(std::string_view rule) {
  Offsets offsets;
  addByRule(offsets, rule, {});
  return offsets;
}

}  // namespace downscaler::schedule
