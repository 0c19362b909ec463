#pragma once

#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "downscaler/controller/published_settings.hpp"
#include "downscaler/support/error.hpp"
#include "downscaler/support/files.hpp"
#include "downscaler/support/text.hpp"
#include "input/flags.hpp"

namespace downscaler::cli {

namespace exit_code {
inline constexpr int done = 0;
inline constexpr int failed = 1;
inline constexpr int usage = 2;
}  // namespace exit_code

inline int exitCodeOf(bool failed) { return failed ? exit_code::failed : exit_code::done; }

/// The command line, or a variable that stands in for a flag, is wrong.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Arguments;

struct Command {
  std::string_view name;  ///< Empty for the daemon.
  std::string_view operands;
  std::string_view summary;
  std::string_view examples;
  unsigned groups = 0;
  unsigned hiddenGroups = 0;  ///< They count, but are left out of the help.
  int (*run)(const Arguments&) = nullptr;

  /// The daemon's other flags are taken too, with a warning, so that its arguments can be pasted.
  [[nodiscard]] unsigned ignoredGroups() const;
};

/// A command line after parsing, with the variables that stand in for absent flags.
struct Arguments {
  struct Given {
    std::vector<std::string> values;
    std::string origin;  ///< `--flag` or `VARIABLE`.

    [[nodiscard]] bool wasTyped() const { return origin.starts_with("--"); }
  };

  const Command* command = nullptr;
  std::vector<std::string> operands;
  std::map<std::string, Given, std::less<>> flags;
  Environment environment;
  std::string program = "downscaler";
  std::string deployment;   ///< `NAMESPACE/NAME`, where these are an installed daemon's.
  bool incomplete = false;  ///< A daemon may have settings that are not among these.
  /// Set where the flags are those that a daemon has published. Its files then come from there too.
  const controller::PublishedSettings* published = nullptr;
  std::string reply;  ///< The help or the version, if that is all that was asked for.

  [[nodiscard]] const Given* find(std::string_view flag) const;
  [[nodiscard]] std::string text(std::string_view flag, std::string_view byDefault = "") const;
  [[nodiscard]] std::vector<std::string> all(std::string_view flag) const;
  [[nodiscard]] bool isOn(std::string_view flag, bool byDefault = false) const;
  /// Throws UsageError if any of them is given.
  void refuse(std::initializer_list<std::string_view> names, std::string_view besideFlag) const;
  /// One warning for the typed flags of those groups. `when` is like `with --once`.
  void warnOfIgnored(unsigned groups, std::string_view when) const;

  /// Gives the flag's last value to `parse`, and turns an InputError into a UsageError that names the flag.
  template <typename Parse>
  auto read(std::string_view flag, Parse parse) const -> std::optional<decltype(parse(std::string_view()))> {
    const auto* given = find(flag);
    if (given == nullptr || text::trim(given->values.back()).empty()) return std::nullopt;
    try {
      return parse(text::trim(given->values.back()));
    } catch (const InputError& error) {
      throw UsageError(given->origin + " " + text::quote(given->values.back()) + ": " + error.what());
    }
  }
};

/// `words` is without the program's name. Throws UsageError.
Arguments parseArguments(std::span<const Command> commands, const std::vector<std::string>& words,
                         const Environment& environment, const std::string& program = "downscaler");

}  // namespace downscaler::cli
