#include "output/diff.hpp"

#include <fmt/core.h>

#include "output/local_time.hpp"

namespace downscaler::cli {
namespace {

std::string headingOf(const operations::Diff::Group& group) {
  constexpr std::size_t mostWorkloadsNamed = 5;
  constexpr std::size_t mostNamespacesNamed = 40;
  std::vector<std::string> names;
  if (const auto& [ns, workloads] = *group.workloads.begin(); group.workloads.size() == 1) {
    std::ranges::transform(workloads, std::back_inserter(names), workload::shortNameOf);
    return fmt::format("{}: {}", ns.empty() ? "the cluster" : "namespace " + ns.str(),
                       text::joinSome(names, mostWorkloadsNamed));
  }
  std::size_t count = 0;
  for (const auto& [ns, workloads] : group.workloads) {
    names.push_back(ns.empty() ? "the cluster" : ns.str());
    count += workloads.size();
  }
  return fmt::format("{} namespaces, with {} workloads: {}", names.size(), count,
                     text::joinSome(names, mostNamespacesNamed));
}

void printChange(const operations::Change& change, Instant now, const Terminal& terminal) {
  const auto line = [&](const std::string& words, Colour colour = Colour::None) {
    print("  " + terminal.paint(words, colour) + "\n");
  };
  const auto& [first, before, after, settings, overruled] = change;
  if (!overruled.empty())
    line(fmt::format("! The team's own {} would be ignored.", text::join(overruled, ", ")), Colour::Yellow);
  if (change.hardlyWakesAnyMore()) line("! It would sleep through nearly all of the coming year.", Colour::Yellow);
  // Where something else decides at that time, such as idleness, the two sides say the same.
  const bool looksDifferent = before.reason != after.reason || before.replicas != after.replicas;
  if (first) {
    line(fmt::format("Hours asleep: {:.4g} -> {:.4g} in the coming week, {:.0f} -> {:.0f} in the year. First on {}{}",
                     before.hoursAsleep, after.hoursAsleep, before.hoursAsleepInAYear, after.hoursAsleepInAYear,
                     formatMoment(*first, now), looksDifferent ? ":" : "."));
  }
  if (first && looksDifferent) {
    for (const auto& [sign, side, colour] :
         {std::tuple('-', &before, Colour::Red), std::tuple('+', &after, Colour::Green)}) {
      const auto size = side->replicas ? fmt::format(" at {}", *side->replicas) : "";
      line(fmt::format("  {} {}{}: {}", sign, plan::nameOf(side->state), size, side->reason), colour);
    }
  }
  const auto shown = [](const std::string& value) { return value.empty() ? "unset" : value; };
  std::vector<std::string> parts;
  parts.reserve(settings.size());
  for (const auto& [name, old, next] : settings)
    parts.push_back(fmt::format("{} {} -> {}", name, shown(old), shown(next)));
  if (!parts.empty()) line("Settings: " + text::join(parts, "; "));
}

}  // namespace

void printDiff(const operations::Diff& diff, const Terminal& terminal) {
  for (const auto& group : diff.groups) {
    print((&group != diff.groups.data() ? "\n" : "") + terminal.paint(headingOf(group), Colour::Bold) + "\n");
    printChange(group.change, diff.at, terminal);
  }
}

}  // namespace downscaler::cli
