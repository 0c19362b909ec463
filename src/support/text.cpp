#include "downscaler/support/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <span>

namespace downscaler::text {
namespace {

char lowerLetter(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + 'a' - 'A') : letter;
}

std::size_t editDistance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (lowerLetter(letter) == lowerLetter(to[i - 1]) ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const auto first = text.find_first_not_of(blanks);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lowerLetter);
  return result;
}

std::string upper(std::string_view text) {
  std::string result(text);
  for (auto& letter : result) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return result;
}

bool equalsIgnoringCase(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, lowerLetter, lowerLetter);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> items;
  while (!text.empty()) {
    const auto end = std::min(text.find(separator), text.size());
    if (const auto item = trim(text.substr(0, end)); !item.empty()) items.push_back(item);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return items;
}

std::string_view unquote(std::string_view text) {
  using Pair = std::pair<std::string_view, std::string_view>;
  text = trim(text);
  for (const auto& [open, close] : {Pair("\"", "\""), Pair("'", "'"), Pair("\u201c", "\u201d")}) {
    if (!text.starts_with(open)) continue;
    const auto end = text.find(close, open.size());
    if (end != std::string_view::npos && end + close.size() == text.size())
      return trim(text.substr(open.size(), end - open.size()));
  }
  return text;
}

std::vector<std::string_view> items(std::string_view list) {
  auto all = split(list, ',');
  std::ranges::transform(all, all.begin(), unquote);
  return all;
}

std::string joinSome(const std::vector<std::string>& items, std::size_t most) {
  if (items.size() <= most) return join(items, ", ");
  return fmt::format("{}, and {} more", join(std::span(items).first(most), ", "), items.size() - most);
}

std::string replaceAll(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (auto at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string withLineFeeds(std::string text) {
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

std::string plainPunctuation(std::string_view text) {
  std::string result(text);
  // Every timestamp of every object comes by here.
  if (std::ranges::all_of(text, [](unsigned char letter) { return letter < 0x80; })) return result;
  for (const auto* dash : {"\u2010", "\u2011", "\u2012", "\u2013", "\u2014", "\u2212"}) {
    result = replaceAll(result, dash, "-");
  }
  for (const auto* space : {"\u00a0", "\u2009", "\u202f"}) result = replaceAll(result, space, " ");
  return result;
}

std::string printable(std::string_view text) {
  // In UTF-8: the controls of ASCII, those from U+0080 on, and those that change the direction of the text.
  const auto controlAt = [](std::string_view rest) -> std::size_t {
    const auto has = [rest](std::size_t index, unsigned least, unsigned most) {
      const unsigned letter = index < rest.size() ? static_cast<unsigned char>(rest[index]) : 0;
      return least <= letter && letter <= most;
    };
    if (has(0, 0, 0x1f) || has(0, 0x7f, 0x7f)) return 1;
    if (has(0, 0xc2, 0xc2) && has(1, 0x80, 0x9f)) return 2;
    if (!has(0, 0xe2, 0xe2)) return 0;
    return (has(1, 0x80, 0x80) && has(2, 0xaa, 0xae)) || (has(1, 0x81, 0x81) && has(2, 0xa6, 0xa9)) ? 3 : 0;
  };
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const auto control = text.substr(0, controlAt(text));
    for (const auto byte : control) result += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    if (control.empty()) result += text.front();
    text.remove_prefix(std::max<std::size_t>(control.size(), 1));
  }
  return result;
}

std::string_view prefix(std::string_view text, std::size_t bytes) {
  while (bytes > 0 && bytes < text.size() && (static_cast<unsigned char>(text[bytes]) & 0xc0U) == 0x80U) --bytes;
  return text.substr(0, bytes);
}

std::string quote(std::string_view text) {
  const auto shown = prefix(text, 160);
  return fmt::format("\"{}{}\"", printable(shown), shown.size() < text.size() ? "..." : "");
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::optional<std::int64_t> parseInteger(std::string_view text) {
  text = trim(text);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

std::optional<double> parseNumber(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

std::optional<bool> parseBoolean(std::string_view text) {
  const auto word = lower(trim(text));
  if (word == "true" || word == "t" || word == "1") return true;
  if (word == "false" || word == "f" || word == "0") return false;
  return std::nullopt;
}

std::string_view nearest(std::string_view word, const std::vector<std::string_view>& candidates) {
  word = prefix(word, 64);
  const auto distance = [&](std::string_view candidate) { return editDistance(word, candidate); };
  if (candidates.empty()) return "";
  const auto best = std::ranges::min(candidates, {}, distance);
  if (distance(best) < word.size() && distance(best) <= std::max<std::size_t>(word.size() * 2 / 5, 2)) return best;
  const auto holder = std::ranges::find_if(candidates, [&](std::string_view candidate) {
    return word.size() > 3 && lower(candidate).find(lower(word)) != std::string::npos;
  });
  return holder != candidates.end() ? *holder : "";
}

std::string suggest(std::string_view word, const std::vector<std::string_view>& candidates, std::string_view otherwise,
                    std::string_view prefix) {
  const auto best = nearest(word, candidates);
  return best.empty() ? std::string(otherwise) : fmt::format("the nearest is {}{}", prefix, best);
}

void Fingerprint::add(std::string_view text) {
  constexpr std::uint64_t prime = 0x100000001b3U;
  for (const char letter : text) value_ = (value_ ^ static_cast<unsigned char>(letter)) * prime;
  value_ *= prime;  // Ends the item, so that "ab", "c" differs from "a", "bc".
}

}  // namespace downscaler::text
