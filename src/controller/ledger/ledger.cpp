#include "downscaler/controller/ledger.hpp"

#include <algorithm>

#include "downscaler/support/error.hpp"
#include "downscaler/support/text.hpp"

namespace downscaler::controller {

Month monthOf(Instant instant) {
  const std::chrono::year_month_day day(std::chrono::floor<std::chrono::days>(instant));
  return day.year() / day.month();
}

Instant startOf(Month month) { return std::chrono::sys_days(month / 1); }
Instant endOf(Month month) { return startOf(month + std::chrono::months(1)); }
std::string formatMonth(Month month) { return formatTimestamp(startOf(month)).substr(0, 7); }

Month parseMonth(std::string_view text) {
  const auto plain = text::replaceAll(text::replaceAll(text::plainPunctuation(text), "/", "-"), ".", "-");
  auto numbers = text::split(plain, '-');
  if (numbers.size() == 2 && numbers.back().size() == 4) std::swap(numbers.front(), numbers.back());
  const bool fits = numbers.size() == 2 && numbers.front().size() == 4;
  const auto year = fits ? text::parseInteger(numbers.front()).value_or(0) : 0;
  const auto month = fits ? text::parseInteger(numbers.back()).value_or(0) : 0;
  if (year < 1970 || month < 1 || month > 12) throw InputError("write a year and a month, like 2027-01");
  return std::chrono::year(static_cast<int>(year)) / static_cast<int>(month);
}

Usage& Usage::operator+=(const Usage& other) {
  for (const auto& part : usageParts) this->*part.second += other.*part.second;
  secondsAsleep += other.secondsAsleep;
  return *this;
}

Instant Ledger::end() const {
  auto latest = startOf(month);
  for (const auto& entry : countedUntil) latest = std::max(latest, entry.second);
  return latest;
}

std::optional<Month> Ledger::monthNamed(std::string_view name) {
  try {
    const auto month = parseMonth(name.substr(std::min(prefix.size(), name.size())));
    return nameOf(month) == name ? std::optional(month) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace downscaler::controller
