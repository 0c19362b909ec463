#include <fmt/core.h>

#include <ranges>

#include "commands/commands.hpp"
#include "downscaler/operations/json.hpp"
#include "input/inquiry.hpp"
#include "output/local_time.hpp"

namespace downscaler::cli {
namespace {

using controller::HistoryEntry;
using PlacedEntry = std::pair<Symbol, HistoryEntry>;

Instant parseSince(std::string_view value, Instant now) {
  const bool isATime = value.find_first_of(":-") != std::string_view::npos;
  if (!isATime) return now - parseDuration(value);
  // A time of day is the latest such time, not the next.
  const auto time = parseLocalTime(value, now - schedule::oneDay);
  if (time > now) throw InputError("it is in the future", "write a length like 12h, or an earlier time");
  return time;
}

/// What the names of the wanted workloads are, or with a slash at the end begin with. Empty for all.
std::vector<std::string> namesOf(const std::vector<operations::Target>& targets) {
  const workload::Kinds kinds;
  std::vector<std::string> names;
  for (const auto& target : targets) {
    if (target.isNamespace()) continue;
    const auto* kind = kinds.named(target.kind);
    if (kind != nullptr && kind->isAutoscaler())
      throw UsageError("an autoscaler has the history of its workload, so name that, like deploy/web");
    names.push_back(fmt::format("{}/{}", kind != nullptr ? text::lower(kind->name) : target.kind, target.name));
  }
  return names;
}

/// Keeps of each entry only the wanted workloads, and returns how many entries may leave one of them unnamed.
std::size_t keepOnly(std::vector<PlacedEntry>& entries, const std::vector<std::string>& names) {
  const auto isWanted = [&](const Symbol& workload) {
    return std::ranges::any_of(names, [&](const std::string& name) {
      return name.ends_with('/') ? workload.view().starts_with(name) : workload == name;
    });
  };
  std::size_t doubtful = 0;
  for (auto& [ns, entry] : entries) {
    std::erase_if(entry.workloads, std::not_fn(isWanted));
    if (entry.workloads.empty() && entry.more > 0) ++doubtful;
    entry.more = 0;
  }
  std::erase_if(entries, [](const PlacedEntry& one) { return one.second.workloads.empty(); });
  return doubtful;
}

std::string describeNoMatch(const std::vector<std::string>& names, bool hasSince) {
  const workload::Kinds kinds;
  for (const std::string_view name : names) {
    if (const auto word = name.substr(0, name.size() - 1); name.ends_with('/') && kinds.named(word) == nullptr)
      return fmt::format("No entry is about a kind {}. To name a workload, write deploy/{}.", text::quote(word),
                         text::printable(word));
  }
  return hasSince || !names.empty() ? "No entry of the history matches." : "The history has no entries yet.";
}

Colour colourOfEvent(HistoryEntry::Event event) {
  using enum HistoryEntry::Event;
  if (event == Slept) return Colour::Blue;
  if (event == Woke || event == Ready) return Colour::Green;
  return event == Late || event == Refused ? Colour::Red : Colour::Yellow;
}

std::string describeWorkloads(const HistoryEntry& entry) {
  const std::size_t named = entry.size() > 2 ? 1 : 2;
  std::vector<std::string> names;
  for (const auto& name : entry.workloads | std::views::take(named)) names.push_back(name.str());
  const auto rest = entry.size() - names.size();
  return text::join(names, ", ") + (rest > 0 ? fmt::format(" and {} more", rest) : "");
}

void printEntries(const std::vector<PlacedEntry>& entries, bool withNamespace, const Terminal& terminal, Instant now) {
  std::vector<std::string> heading{"TIME", "EVENT", "WORKLOADS", "REASON"};
  if (withNamespace) heading.insert(heading.begin() + 1, "NAMESPACE");
  std::vector<std::vector<Cell>> rows;
  for (const auto& [ns, entry] : entries) {
    auto& row = rows.emplace_back(std::vector<Cell>{
        {formatMoment(entry.at, now)},
        {std::string(nameOf(entry.event)), colourOfEvent(entry.event)},
        {describeWorkloads(entry)},
        {withLocalTimes(entry.reason.view(), now) + (entry.by.empty() ? "" : ", asked by " + entry.by.str())}});
    if (withNamespace) row.insert(row.begin() + 1, {ns.empty() ? std::string(workload::clusterRowName) : ns.str()});
  }
  terminal.table(heading, std::move(rows));
}

}  // namespace

int runHistory(const Arguments& arguments) {
  const auto now = wallClock();
  const auto output = outputOf(arguments);
  const auto since = arguments.read("since", [now](std::string_view value) { return parseSince(value, now); });
  OpenSource open(arguments);
  const auto selection = selectionOf(arguments, open.source().ownNamespace);
  const auto names = namesOf(selection.targets);
  auto& statuses = open.readStatuses({.namespaces = selection.namespaces, .withHistory = true});
  if (selection.namespaces.empty()) {
    if (!statuses.mayRead(Symbol("default")))
      throw std::runtime_error("you may not read the daemon's status in all namespaces; name one with -n");
    operations::Installations found;
    open.run([&](kube::Pipeline& steps) { loadDaemons(steps, arguments, open.source(), {}, found); });
    for (const auto& daemon : found.daemons) statuses.addDaemonIn(daemon.ns);
    open.awaitStatuses();
  }
  for (const auto& ns : selection.namespaces) {
    if (!statuses.mayRead(Symbol(ns))) throw std::runtime_error(statuses.whyNoneIn(Symbol(ns)));
  }

  std::vector<PlacedEntry> entries;
  for (auto& [ns, history] : statuses.histories()) {
    for (auto& entry : history) {
      if (entry.at >= since) entries.emplace_back(ns, std::move(entry));
    }
  }
  std::ranges::stable_sort(entries, {}, [](const PlacedEntry& one) { return one.second.at; });
  if (const auto doubtful = names.empty() ? 0 : keepOnly(entries, names); doubtful > 0) {
    tell(
        fmt::format("An entry names only {} of its workloads, so yours may be in {} that this list leaves out. To see "
                    "every entry, name no workload.",
                    HistoryEntry::mostNamed, doubtful == 1 ? "one entry" : fmt::format("{} entries", doubtful)));
  }

  if (output == "json") {
    const auto convert = [](const PlacedEntry& one) { return operations::toJson(one.first, one.second); };
    printJson(json::Node::object({{"items", json::Node::arrayOf(entries, convert)}}));
  } else if (!entries.empty()) {
    printEntries(entries, selection.namespaces.size() != 1, Terminal(arguments.environment), now);
  } else {
    const auto why = selection.namespaces.size() == 1 ? statuses.whyNoneIn(Symbol(*selection.namespaces.begin())) : "";
    tell(why.empty() ? describeNoMatch(names, since.has_value()) : fmt::format("There is no history: {}.", why));
  }
  return exit_code::done;
}

}  // namespace downscaler::cli
