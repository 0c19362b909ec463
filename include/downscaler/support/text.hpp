#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace downscaler::text {

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
bool equalsIgnoringCase(std::string_view left, std::string_view right);

/// The trimmed items between separators, without the empty ones.
std::vector<std::string_view> split(std::string_view text, char separator);
/// Trimmed, and without the quotes around it that no shell has taken off.
std::string_view unquote(std::string_view text);
/// The items of a list that a person typed, with commas between them and perhaps each in quotes.
std::vector<std::string_view> items(std::string_view list);
template <typename Texts = std::initializer_list<std::string_view>>
std::string join(const Texts& items, std::string_view separator) {
  std::string result;
  for (std::string_view before; const auto& item : items) result.append(std::exchange(before, separator)).append(item);
  return result;
}
/// Like `a, b, and 3 more`.
std::string joinSome(const std::vector<std::string>& items, std::size_t most);
std::string replaceAll(std::string_view text, std::string_view from, std::string_view to);

/// For a text whose lines end in a carriage return alone, which our parsers' libraries do not take.
std::string withLineFeeds(std::string text);

/// Turns the dashes and spaces that word processors type into ASCII.
std::string plainPunctuation(std::string_view text);

/// Escapes control characters, so that the text stays on its line of a log or terminal.
std::string printable(std::string_view text);

/// Someone's value for a message: in quotes, printable, and cut if long.
std::string quote(std::string_view text);

/// At most `bytes` of the text, cut between characters.
std::string_view prefix(std::string_view text, std::size_t bytes);

/// Like `1 error` or `2 errors`.
std::string counted(std::size_t count, std::string_view noun);

std::optional<std::int64_t> parseInteger(std::string_view text);
/// A finite one, with a point before any decimals.
std::optional<double> parseNumber(std::string_view text);
std::optional<bool> parseBoolean(std::string_view text);

/// The candidate that is fewest edits away, whatever the letter case; empty if even that is far-fetched.
std::string_view nearest(std::string_view word, const std::vector<std::string_view>& candidates);
/// Like `the nearest is PREFIXstatus`, or else `otherwise`.
std::string suggest(std::string_view word, const std::vector<std::string_view>& candidates, std::string_view otherwise,
                    std::string_view prefix = "");

/// FNV-1a. Its results are saved in annotations, so it must give the same on every release and host.
class Fingerprint {
 public:
  void add(std::string_view text);
  [[nodiscard]] std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_ = 0xcbf29ce484222325U;
};

}  // namespace downscaler::text
