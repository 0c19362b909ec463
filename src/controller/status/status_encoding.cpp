// Writes the decisions and the summary. status_decoding.cpp reads them.

#include "status_encoding.hpp"

#include <fmt/core.h>

#include <numeric>
#include <ranges>

namespace downscaler::controller {
namespace {

using json::Node;
using Keys = std::vector<workload::ObjectKey>;

/// The names under each type.
Node namesAsJson(const Keys& keys) {
  std::map<Symbol, std::vector<std::string_view>> byType;
  for (const auto& key : keys) byType[key.type].emplace_back(key.name);
  auto node = Node::object();
  for (const auto& [type, names] : byType) node.set(type.view(), Node::arrayOf(names));
  return node;
}

Node noticeAsJson(const Notice& notice) {
  auto node = Node::object({{"code", nameOf(notice.code)}, {"message", notice.message}, {"fix", notice.fix}});
  if (notice.isError()) node.set("failed", true);
  return node;
}

Node warningAsJson(const plan::Warning& warning) {
  auto node = noticeAsJson(warning);
  if (const auto& [ns, type, name] = warning.object; !name.empty())
    node.set("type", type.view()).set("namespace", ns.view()).set("name", name);
  return node;
}

Node limitAsJson(const plan::OptOutLimit& limit) {
  return Node::object({{"rule", limit.rule}, {"seconds", limit.longest.count()}, {"gapSeconds", limit.gap.count()}});
}

Node overrideAsJson(const plan::PlacedOverride& placed) {
  auto node = Node::object(
      {{"annotation", placed.annotation()}, {"value", placed.value()}, {"objects", namesAsJson(placed.objects)}});
  if (placed.byHand) node.set("by", placed.by).set("reason", placed.reason);
  if (placed.limitedTo) node.set("limitedTo", formatTimestamp(*placed.limitedTo));
  return node;
}

Node decisionAsJson(const SharedDecision& decision, const Keys& units) {
  const auto& verdict = decision.verdict;
  auto node = Node::object(
      {{"workloads", namesAsJson(units)}, {"state", plan::nameOf(verdict.state)}, {"reason", verdict.reason}});
  if (decision.asleep) node.set("asleep", true);
  if (verdict.sleepsByAutoscaler) node.set("sleepsByAutoscaler", true);
  for (const auto& [name, flag] : encoding::intentFlags) {
    if (verdict.*flag) node.set(name, true);
  }
  if (const auto due = encoding::dues.at(static_cast<std::size_t>(verdict.due)); !due.empty()) node.set("due", due);
  if (const auto why = encoding::awakeReasons.at(static_cast<std::size_t>(verdict.awakeReason)); !why.empty())
    node.set("keptUpBy", why);
  if (verdict.overriddenBy) node.set("override", nameOf(*verdict.overriddenBy));
  if (verdict.downtimeReplicas != 0) node.set("downtimeReplicas", verdict.downtimeReplicas);
  if (verdict.nextChange) node.set("nextChange", formatTimestamp(*verdict.nextChange));
  if (verdict.obstacle) node.set("obstacle", noticeAsJson(*verdict.obstacle));
  if (!verdict.warnings.empty()) node.set("warnings", Node::arrayOf(verdict.warnings, warningAsJson));
  if (verdict.limit) node.set("maxOptOut", limitAsJson(*verdict.limit));
  return node;
}

/// A stretch has only its end, so that the text does not depend on when it was written.
Node detailsAsJson(const plan::Details& details) {
  auto node = Node::object({{"settings", Node::arrayOf(details.settings, [](const plan::Details::Setting& setting) {
                               return Node::array({setting.key, setting.value, setting.source});
                             })}});
  if (details.learntWakeAhead) node.set("wakeAheadSeconds", details.learntWakeAhead->count());
  std::vector<std::string_view> reasons;
  auto stretches = Node::array();
  for (const auto& entry : details.week) {
    auto reason = std::ranges::find(reasons, entry.reason);
    if (reason == reasons.end()) reason = reasons.emplace(reason, entry.reason);
    auto stretch = Node::object({{"until", policy::formatEnd(entry.end)},
                                 {"state", plan::nameOf(entry.state)},
                                 {"reason", reason - reasons.begin()}});
    if (entry.asleep) stretch.set("asleep", true);
    if (entry.peak) stretch.set("peak", true);
    stretches.push(std::move(stretch));
  }
  return node.set("reasons", Node::arrayOf(reasons)).set("stretches", std::move(stretches));
}

Node kindsAsJson(const IncludedKinds& kinds) {
  const auto resourceAsJson = [](const kube::Resource& resource) {
    return Node::object({{"apiVersion", resource.apiVersion()}, {"plural", resource.plural}, {"kind", resource.kind}});
  };
  auto node = Node::object(
      {{"includeResources", kinds.includeResources}, {"resources", Node::arrayOf(kinds.resources, resourceAsJson)}});
  if (!kinds.kindsFile.empty()) node.set("kindsFile", kinds.kindsFile);
  return node;
}

/// Each decision with its units, those with the most first.
std::vector<std::pair<const SharedDecision*, Keys>> groupsIn(const PublishedStatus& status) {
  std::vector<std::pair<const SharedDecision*, Keys>> groups;
  groups.reserve(status.decisions.size());
  for (const auto& decision : status.decisions) groups.emplace_back(&decision, Keys());
  for (const auto& [unit, place] : status.units) groups.at(place).second.push_back(unit);
  std::ranges::stable_sort(groups, std::greater(), [](const auto& group) { return group.second.size(); });
  return groups;
}

std::string summaryOf(const SharedDecision& decision, const Keys& units) {
  constexpr std::size_t mostNamed = 5;
  std::vector<std::string> names;
  for (const auto& unit : units | std::views::take(mostNamed)) names.push_back(shortNameOf(unit));
  if (units.size() > mostNamed) names.push_back(fmt::format("and {} more", units.size() - mostNamed));
  const auto& verdict = decision.verdict;
  auto why = text::replaceAll(verdict.reason, "${workload}", "the workload");
  if (verdict.obstacle && why.find(verdict.obstacle->message) == std::string::npos)
    why += "; " + verdict.obstacle->text();
  return fmt::format("{}\n  State: {}{}\n  Because: {}\n", text::join(names, ", "), plan::nameOf(verdict.state),
                     verdict.nextChange ? ", until " + formatTimestamp(*verdict.nextChange) : "",
                     text::printable(text::prefix(why, 400)));
}

}  // namespace

const SharedDecision* PublishedStatus::find(const workload::ObjectKey& unit) const {
  const auto found = units.find(unit);
  return found != units.end() ? &decisions.at(found->second) : nullptr;
}

std::optional<Instant> PublishedStatus::nextChange() const {
  std::optional<Instant> earliest;
  for (const auto& decision : decisions) {
    if (const auto next = decision.verdict.nextChange) earliest = std::min(*next, earliest.value_or(endOfTime));
  }
  return earliest;
}

std::string PublishedStatus::encode(std::size_t room) const {
  constexpr std::size_t punctuation = 32;
  auto root = newPart().set("updated", formatTimestamp(updated)).set("kinds", kindsAsJson(kinds));
  if (limit) root.set("maxOptOut", limitAsJson(*limit));
  bool isWhole = !isPartial;
  std::size_t bytes = root.dump().size() + (2 * punctuation);
  const auto fits = [&](const Node& node, std::size_t within) {
    const auto more = node.dump().size() + punctuation;
    const bool hasRoom = bytes + more <= within;
    if (hasRoom) bytes += more;
    isWhole = isWhole && hasRoom;
    return hasRoom;
  };

  // Someone may be waiting for the answer to the latest.
  std::vector<const plan::PlacedOverride*> latestFirst;
  latestFirst.reserve(overrides.size());
  for (const auto& placed : overrides) latestFirst.push_back(&placed);
  std::ranges::stable_sort(latestFirst, std::greater(), &plan::PlacedOverride::from);
  auto holds = Node::array();
  for (const auto* placed : latestFirst) {
    if (auto node = overrideAsJson(*placed); fits(node, room / 2)) holds.push(std::move(node));
  }

  std::vector<std::pair<const SharedDecision*, json::Packed>> kept;
  for (const auto& [decision, its] : groupsIn(*this)) {
    const auto node = decisionAsJson(*decision, its);
    if (!fits(node, room)) break;
    kept.emplace_back(decision, node);
  }
  json::PackedArray entries;
  bool hasDetails = true;
  for (const auto& [decision, packed] : kept) {
    auto details = hasDetails && decision->details ? detailsAsJson(*decision->details) : Node();
    hasDetails = hasDetails && decision->details && fits(details, room);
    entries.push(hasDetails ? json::Packed(packed.unpack().set("details", std::move(details))) : packed);
  }
  if (!isWhole || !hasDetails) root.set("partial", true);
  return entries.dumpIn(root.set("holds", std::move(holds)), "decisions");
}

std::string_view PublishedStatus::withoutTime(std::string_view encoded) {
  const auto head = newPart().set("updated", formatTimestamp({})).dump();
  const auto time = head.rfind(":\"");
  const bool fits = encoded.size() >= head.size() && encoded.starts_with(std::string_view(head).substr(0, time));
  return fits ? encoded.substr(head.size() - 1) : encoded;
}

std::string PublishedStatus::summary() const {
  constexpr std::size_t mostListed = 8;
  std::string lines;
  for (const auto& [decision, its] : groupsIn(*this) | std::views::take(mostListed)) lines += summaryOf(*decision, its);
  if (decisions.size() > mostListed) lines += "Further workloads are not listed here.\n";
  for (const auto& placed : overrides | std::views::take(mostListed)) {
    lines += text::printable(
        fmt::format("There is {}{}", placed.describe(),
                    placed.id.empty() || !placed.from ? "" : "; it begins at " + formatTimestamp(*placed.from)));
    lines += '\n';
  }
  return lines + "For more, run `downscaler status` or `downscaler history`.\n";
}

}  // namespace downscaler::controller
