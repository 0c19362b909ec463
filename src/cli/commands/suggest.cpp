#include "downscaler/operations/suggest.hpp"

#include <fmt/core.h>

#include <ranges>

#include "commands/commands.hpp"
#include "downscaler/operations/report_table.hpp"
#include "input/inquiry.hpp"
#include "input/past_use.hpp"
#include "output/local_time.hpp"
#include "output/week.hpp"

namespace downscaler::cli {
namespace {

using operations::Suggestion;

Seconds parsePastLength(std::string_view value) {
  const auto length = parseDuration(value);
  if (length < schedule::oneDay) throw InputError("it is less than a day", "write a length like 28d");
  return length;
}

Cell shadeOf(const survey::HalfHour& halfHour) {
  if (halfHour.known() == 0) return {"?", Colour::Yellow};
  if (halfHour.busy == 0) return halfHour.quiet > 0 ? Cell{"\u00b7", Colour::Dim} : Cell{"z", Colour::Blue};
  const auto seen = halfHour.known();
  if (halfHour.busy * 2 > seen) return {"\u2588", Colour::Green};
  return {halfHour.busy > 1 ? "\u2592" : "\u2591", Colour::Green};
}

std::string drawUse(const Suggestion& one, const Terminal& terminal) {
  std::vector<DayInPicture> days;
  for (std::size_t time = 0; time < one.week.size(); ++time) {
    if (time % survey::halfHoursInADay == 0)
      days.push_back({std::string(schedule::shortName(static_cast<int>(days.size())))});
    days.back().halfHours.push_back(shadeOf(one.week.at(time)));
  }
  return drawWeek(fmt::format("Its use, in {}", one.zone.name()), days,
                  "\u2588 most weeks  \u2592 some  \u2591 once  \u00b7 never  z asleep  ? no data", terminal);
}

std::string hoursInWords(double hours) {
  return fmt::format("{:g} hour{}", operations::rounded(hours, 100), hours == 1 ? "" : "s");
}

void printTrial(const operations::Trial& trial, const Suggestion& one, Instant now) {
  constexpr std::size_t mostNamed = 5;
  if (trial.hoursAsleepPerWeek == 0 && trial.missed.empty()) return print("  It does not sleep.\n");
  print(fmt::format(
      "  It sleeps {} a week, which frees {}.\n", hoursInWords(trial.hoursAsleepPerWeek),
      text::counted(static_cast<std::size_t>(std::lround(trial.hoursAsleepPerWeek * one.cores)), "core-hour")));
  if (trial.missed.empty())
    return print(one.hoursOfUse > 0 ? "  That was in the way of none of the use that was seen.\n" : "");
  const auto times = trial.missed.size();
  print(fmt::format("  That would have been in the way {}, for {}{}:\n",
                    times == 1 ? "once" : text::counted(times, "time"), hoursInWords(schedule::hoursIn(trial.missed)),
                    times > mostNamed ? ". The latest were" : ""));
  for (const auto& [start, end] : trial.missed | std::views::drop(times - std::min(times, mostNamed)))
    print(fmt::format("    {}, for {}\n", formatMoment(start, now, one.zone), formatDuration(end - start)));
}

void printSuggestion(const Suggestion& one, const operations::PastUse& past, bool isProposal,
                     const Terminal& terminal) {
  const auto now = past.within.end;
  print(terminal.paint(fmt::format("Namespace {}: in use for {} since {}", one.ns.view(), hoursInWords(one.hoursOfUse),
                                   formatMoment(past.within.start, now, one.zone)),
                       Colour::Bold) +
        "\n");
  print(drawUse(one, terminal));
  if (!one.slept.empty()) {
    print(fmt::format("  Its hours had it asleep for {}. Use that woke nothing then was not seen.\n",
                      hoursInWords(schedule::hoursIn(one.slept))));
  }
  if (!one.withoutData.empty())
    print(fmt::format("  There is no data for {}.\n", hoursInWords(schedule::hoursIn(one.withoutData))));
  print(fmt::format("\n{}: {}\n", isProposal ? "Hours under the proposal" : "Present hours",
                    text::printable(one.presentHours)));
  printTrial(one.present, one, now);
  if (one.usual.uptime.empty()) return print(fmt::format("No suggestion: {}.\n", one.usual.why));
  print(fmt::format("Suggested uptime: {}\n", terminal.paint(one.usual.uptime, Colour::Bold)));
  printTrial(one.suggested, one, now);
}

void printOverview(const std::vector<Suggestion>& suggestions, const Terminal& terminal) {
  const auto hours = [](double amount) { return Cell{fmt::format("{:g}", operations::rounded(amount, 100))}; };
  std::vector<std::vector<Cell>> rows;
  rows.reserve(suggestions.size());
  for (const auto& one : suggestions) {
    const bool hasOne = !one.usual.uptime.empty();
    const auto both = [&](double present, double suggested) {
      return Cell{hours(present).text + (hasOne ? " -> " + hours(suggested).text : "")};
    };
    rows.push_back({{one.ns.str()},
                    hours(one.hoursOfUse),
                    both(one.present.hoursAsleepPerWeek, one.suggested.hoursAsleepPerWeek),
                    both(schedule::hoursIn(one.present.missed), schedule::hoursIn(one.suggested.missed)),
                    {hasOne ? one.usual.uptime : "-"}});
  }
  terminal.table({"NAMESPACE", "HOURS OF USE", "ASLEEP A WEEK", "HOURS MISSED", "SUGGESTED UPTIME"}, std::move(rows));
}

/// Without the flags that propose hours.
Arguments asInstalled(Arguments arguments) {
  static constexpr std::array<std::string_view, 8> ofHours{"policy",         "default-uptime",   "default-downtime",
                                                           "upscale-period", "downscale-period", "force-uptime",
                                                           "force-downtime", "holidays"};
  for (const auto flag : ofHours) arguments.flags.erase(std::string(flag));
  return arguments;
}

}  // namespace

int runSuggest(const Arguments& arguments) {
  const auto output = outputOf(arguments, {"text", "json", "policy"});
  const auto length = arguments.read("since", parsePastLength).value_or(std::chrono::days(28));
  if (arguments.text("prometheus").empty() || arguments.text("activity-query").empty())
    throw UsageError("give --prometheus and --activity-query, which show when each namespace was in use");
  const auto at = timeOf(arguments);
  const Instant now = at - (at.time_since_epoch() % survey::halfAnHour);
  Inquiry inquiry(
      arguments, arguments.find("selector") != nullptr ? Inquiry::Breadth::Everything : Inquiry::Breadth::OwnNamespace);
  auto& proposed = inquiry.lookup();
  if (proposed.selection().namesWorkloads()) throw UsageError("use is known for whole namespaces, so name those");
  std::optional<operations::Lookup> installed;
  if (const auto others = asInstalled(arguments); others.flags.size() < arguments.flags.size())
    installed.emplace(inquiry.source(), proposed.selection(),
                      settingsInForce(others, inquiry.source(), proposed.selection().namespaces));
  inquiry.run([&](kube::Pipeline& steps) {
    operations::loadWeek(steps, proposed);
    if (installed) operations::loadWeek(steps, *installed);
  });
  inquiry.wipeProgress();
  tell("Settings: " + proposed.settings().origin);
  if (!proposed.settings().complete() && !installed)
    tell("Not checked: hours from the daemon's flags and policy, which you may not read; only annotations count here");

  const auto past = pastUseOf(arguments, now, length).value();
  const auto suggestions = operations::suggest(proposed, installed ? *installed : proposed, past);
  if (suggestions.empty()) {
    throw std::runtime_error(proposed.choices().empty()
                                 ? "found no workload there; check the namespace's name, or look at all with -A"
                                 : "every workload there is excluded; `downscaler status` says why");
  }
  if (std::ranges::any_of(suggestions, &Suggestion::lacksZone))
    tell("Hours are in UTC where no schedule names a zone. Give --default-timezone, so that they follow your clocks.");
  if (output == "json") print(operations::toJsonText(suggestions, past) + "\n");
  if (output == "policy") print(operations::toPolicy(suggestions));
  if (output == "text") {
    const Terminal terminal(arguments.environment);
    for (const auto& one : suggestions) {
      printSuggestion(one, past, installed.has_value(), terminal);
      if (suggestions.size() > 1) print("\n");
    }
    if (suggestions.size() > 1) printOverview(suggestions, terminal);
  }
  return exitCodeOf(proposed.incomplete() || std::ranges::any_of(past.gaps, &operations::PastUse::Gap::isPartial));
}

}  // namespace downscaler::cli
