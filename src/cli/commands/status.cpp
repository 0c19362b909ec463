#include <fmt/core.h>

#include <algorithm>

#include "commands/commands.hpp"
#include "downscaler/operations/json.hpp"
#include "downscaler/support/yaml.hpp"
#include "input/inquiry.hpp"
#include "output/local_time.hpp"
#include "output/overrides.hpp"
#include "output/units.hpp"

namespace downscaler::cli {
namespace {

using operations::UnitStatus;
using Status = operations::Answer<UnitStatus>;
using Row = std::vector<Cell>;

std::set<plan::State> parseStates(std::string_view list) {
  using enum plan::State;
  constexpr std::array all{Up, Down, Hold, Excluded, Invalid, Unknown};
  std::set<plan::State> states;
  for (const auto word : text::items(list)) {
    const auto* found =
        std::ranges::find_if(all, [&](auto state) { return text::equalsIgnoringCase(word, plan::nameOf(state)); });
    if (found == all.end())
      throw InputError("write up, down, hold, excluded, invalid or unknown, with commas between them");
    states.insert(*found);
  }
  return states;
}

std::string describeSaved(const UnitStatus& unit) {
  std::vector<std::string> parts;
  if (unit.savedReplicas) parts.push_back(std::to_string(*unit.savedReplicas));
  for (const auto& autoscaler : unit.autoscalers) {
    if (autoscaler.saved) parts.push_back("hpa " + describeSavedBounds(autoscaler));
  }
  if (parts.empty()) return unit.asleep ? "yes" : "-";
  return text::join(parts, ", ");
}

std::string orDash(const std::vector<std::string>& items) { return items.empty() ? "-" : text::join(items, ","); }

/// Prints an answer, and of each later one what has changed.
class Printer {
 public:
  Printer(const Arguments& arguments, bool byNamespace)
      : output_(outputOf(arguments, {"table", "wide", "json", "yaml", "name"})),
        states_(arguments.read("state", parseStates)),
        terminal_(arguments.environment),
        headed_(!arguments.isOn("no-headers")),
        byNamespace_(byNamespace) {}

  /// Returns whether there was anything to print.
  bool show(Status status) {
    auto namespaces = byNamespace_ ? operations::byNamespace(status) : std::vector<operations::NamespaceStatus>();
    if (states_) {
      std::erase_if(status.items, [&](const UnitStatus& unit) { return !states_->contains(unit.state); });
      std::erase_if(namespaces, [&](const auto& ns) {
        return std::ranges::none_of(
            *states_, [&](auto state) { return ns.state ? ns.state == state : ns.byState.contains(state); });
      });
    }
    std::map<std::string, Row> rows;
    std::vector<Row> changed;
    const auto add = [&](const std::string& key, Row row) {
      if (const auto earlier = shown_.find(key); earlier == shown_.end() || earlier->second != row)
        changed.push_back(row);
      rows.emplace(key, std::move(row));
    };
    for (const auto& ns : namespaces) add(ns.name.str(), rowOf(ns, status.at));
    for (const auto& unit : byNamespace_ ? std::vector<UnitStatus>() : status.items)
      add(unit.key.describe(), rowOf(unit, status.at));
    const bool differs = !begun_ || !changed.empty() || rows.size() != shown_.size();
    const bool asData = output_ == "json" || output_ == "yaml";
    shown_ = std::move(rows);
    if (differs && asData) printData(status, namespaces);
    if (differs && !asData) printRows(std::move(changed));
    begun_ = true;
    return !shown_.empty() || asData;
  }

 private:
  static Cell changeOf(std::optional<Instant> change, Instant at) { return {change ? formatMoment(*change, at) : "-"}; }

  [[nodiscard]] Row rowOf(const operations::NamespaceStatus& ns, Instant at) const {
    if (output_ == "name") return {{"namespace/" + ns.name.str()}};
    return {{ns.name.str()},
            ns.state ? Cell{std::string(plan::nameOf(*ns.state)), colourOf(*ns.state)} : Cell{"mixed", Colour::Yellow},
            {fmt::format("{}/{}", ns.asleep, ns.workloads)},
            changeOf(ns.nextChange, at),
            cellOf(ns.phase),
            {withLocalTimes(describeReason(ns), at)}};
  }

  [[nodiscard]] Row rowOf(const UnitStatus& unit, Instant at) const {
    if (output_ == "name") return {{fmt::format("{}/{}", text::lower(unit.key.type.view()), unit.key.name)}};
    Row row{{unit.key.ns.str()},
            {shortNameOf(unit.key)},
            {describeState(unit), colourOf(unit.state)},
            {unit.replicas ? std::to_string(*unit.replicas) : "-"},
            {describeSaved(unit)},
            changeOf(unit.nextChange, at)};
    if (output_ == "wide") {
      std::vector<std::string> autoscalers;
      std::vector<std::string> codes;
      autoscalers.reserve(unit.autoscalers.size());
      codes.reserve(unit.warnings.size());
      for (const auto& [key, bounds, saved] : unit.autoscalers)
        autoscalers.push_back(
            bounds ? fmt::format("hpa/{}({}-{})", key.name, bounds->min.value_or(1), bounds->max.value_or(1))
                   : shortNameOf(key));
      for (const auto& warning : unit.warnings) codes.emplace_back(nameOf(warning.code));
      row.insert(row.end(), {{orDash(autoscalers)}, {orDash(codes)}});
    }
    row.insert(row.end(), {cellOf(unit.phase), {describeReadiness(unit)}, {withLocalTimes(describeReason(unit), at)}});
    return row;
  }

  void printRows(std::vector<Row> rows) {
    if (rows.empty()) return;
    std::vector<std::string> heading{"NAMESPACE", "NAME", "STATE", "REPLICAS", "SAVED", "NEXT CHANGE"};
    if (output_ == "wide") heading.insert(heading.end(), {"AUTOSCALER", "WARNINGS"});
    heading.insert(heading.end(), {"PHASE", "READY", "REASON"});
    if (byNamespace_) heading = {"NAMESPACE", "STATE", "ASLEEP", "NEXT CHANGE", "PHASE", "REASON"};
    if (!headed_ || output_ == "name") heading.clear();
    headed_ = false;
    terminal_.table(heading, std::move(rows), widths_);
  }

  void printData(const Status& status, const std::vector<operations::NamespaceStatus>& namespaces) {
    auto root = operations::toJson(status);
    if (byNamespace_) root.set("namespaces", operations::toJson(namespaces));
    if (output_ == "json") return printJson(root);
    print((begun_ ? "---\n" : "") + yaml::fromJson(root.dump()));
  }

  std::string output_;
  std::optional<std::set<plan::State>> states_;
  Terminal terminal_;
  bool headed_;
  bool byNamespace_;
  bool begun_ = false;
  std::map<std::string, Row> shown_;
  std::vector<std::size_t> widths_;
};

void tellOfOverrides(const std::vector<plan::PlacedOverride>& all, Instant at) {
  constexpr std::size_t mostListed = 25;
  for (const auto& placed : all | std::views::take(mostListed)) tell(describePlaced(placed, at));
  if (all.size() > mostListed)
    tell(fmt::format("There are {} more, which -o json and `downscaler explain` list.", all.size() - mostListed));
}

void watch(Inquiry& inquiry, Printer& printer, const Status& first, plan::Evidence evidence) {
  constexpr Seconds longestQuiet{30};
  constexpr Seconds evidenceInterval{10};
  const auto& lookup = inquiry.lookup();
  auto& loop = lookup.source().client->loop();
  auto evidenceReadAt = loop.now();
  bool interrupted = false;
  const auto signal = loop.onTerminate([&] { interrupted = true; });
  for (auto latest = first; !interrupted; printer.show(latest)) {
    // A reason may change with no change of state.
    auto next = loop.instant() + longestQuiet;
    for (const auto& unit : latest.items) next = unit.nextChange > latest.at ? std::min(next, *unit.nextChange) : next;
    for (const auto seen = lookup.changes(); !interrupted && lookup.changes() == seen && loop.instant() < next;)
      loop.runFor(net::Millis(200), [&] { return interrupted; });
    if (loop.now() >= evidenceReadAt + evidenceInterval && !interrupted) {
      evidence = inquiry.evidenceFor(latest.items);
      evidenceReadAt = loop.now();
    }
    latest = operations::statusAt(lookup, evidence, loop.instant());
    latest.overrides = operations::overridesReaching(lookup, lookup.choices(), latest.at);
  }
}

}  // namespace

int runStatus(const Arguments& arguments) {
  const auto at = timeOf(arguments);
  const bool watches = arguments.isOn("watch");
  if (watches && (arguments.find("filename") != nullptr || arguments.find("at") != nullptr))
    throw UsageError("--watch follows a cluster, so it does not go with -f or --at");
  const bool byNamespace =
      arguments.operands.size() == 1 && operations::Target{text::lower(arguments.operands.front())}.isNamespace();
  Printer printer(arguments, byNamespace);
  Inquiry inquiry(arguments, Inquiry::Breadth::OwnNamespace,
                  isWhatIf(arguments) ? Inquiry::StatusUse::None : Inquiry::StatusUse::Decisions);
  inquiry.run([&](kube::Pipeline& steps) { operations::loadTargets(steps, inquiry.lookup(), at); });
  auto status = operations::statusAt(inquiry.lookup(), {}, at);
  const auto evidence = inquiry.evidenceFor(status.items);
  if (!evidence.empty()) status = operations::statusAt(inquiry.lookup(), evidence, at);
  status.overrides = operations::overridesReaching(inquiry.lookup(), inquiry.lookup().choices(), at);
  inquiry.tellOfSource(arguments, status.items, at);
  if (const auto unread = inquiry.lookup().unreadResources();
      !unread.empty() && !status.failed && !status.items.empty())
    tell("Not shown, since you may not list them: " + text::join(unread, ", "));
  if (!printer.show(status) && !watches) {
    const bool everywhere = inquiry.lookup().selection().namespaces.empty();
    tell(everywhere || !status.items.empty() ? "Nothing was found." : "Nothing was found in this namespace; try -A.");
  }
  if (const auto output = text::lower(arguments.text("output")); output != "json" && output != "yaml") {
    tellOfOverrides(status.overrides, at);
    logWarnings(status.items);
  }
  if (watches) watch(inquiry, printer, status, evidence);
  return exitCodeOf(status.failed && !watches);
}

}  // namespace downscaler::cli
