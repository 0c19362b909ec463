#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace downscaler::cli {

/// Flags come in groups, and each command takes some of the groups.
namespace group {
inline constexpr unsigned schedule = 1U << 0U;
inline constexpr unsigned filter = 1U << 1U;
inline constexpr unsigned scope = 1U << 2U;
inline constexpr unsigned cluster = 1U << 3U;
inline constexpr unsigned debug = 1U << 4U;
inline constexpr unsigned dryRun = 1U << 5U;
inline constexpr unsigned writing = 1U << 6U;
inline constexpr unsigned running = 1U << 7U;
inline constexpr unsigned serving = 1U << 8U;
inline constexpr unsigned readiness = 1U << 9U;
inline constexpr unsigned files = 1U << 10U;
inline constexpr unsigned time = 1U << 11U;
inline constexpr unsigned output = 1U << 12U;
inline constexpr unsigned selection = 1U << 13U;
inline constexpr unsigned request = 1U << 14U;
inline constexpr unsigned wait = 1U << 15U;
inline constexpr unsigned survey = 1U << 16U;
inline constexpr unsigned report = 1U << 17U;
inline constexpr unsigned adoption = 1U << 18U;
inline constexpr unsigned restore = 1U << 19U;
inline constexpr unsigned labels = 1U << 20U;
inline constexpr unsigned length = 1U << 21U;
inline constexpr unsigned waking = 1U << 22U;
inline constexpr unsigned sleeping = 1U << 23U;
inline constexpr unsigned listing = 1U << 24U;
inline constexpr unsigned diff = 1U << 25U;
inline constexpr unsigned prices = 1U << 26U;
inline constexpr unsigned portal = 1U << 27U;
inline constexpr unsigned answer = 1U << 28U;
inline constexpr unsigned history = 1U << 29U;
inline constexpr unsigned past = 1U << 30U;
inline constexpr unsigned policy = schedule | filter;
inline constexpr unsigned daemon = dryRun | writing | running | serving | readiness;
}  // namespace group

struct Flag {
  unsigned group = 0;
  std::string_view name;
  std::string_view value;  ///< What its value is called; empty for a switch.
  std::string_view help;
  std::string_view variable;
  char letter = 0;
  /// py-kube-downscaler has it, and takes any prefix that is unique among its flags.
  bool abbreviable = false;
};

std::span<const Flag> allFlags();
/// The sections of --help, in their order.
enum class Section : std::uint8_t { Options, Common, Schedule, Activity, Daemon, Cluster, Compatibility };

Section sectionOf(const Flag& flag);
std::string_view titleOf(Section section);

}  // namespace downscaler::cli
