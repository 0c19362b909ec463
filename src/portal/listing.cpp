#include "listing.hpp"

#include <fmt/core.h>

#include <ranges>

#include "downscaler/operations/json.hpp"

namespace downscaler::portal {
namespace {

using json::Node;

constexpr std::size_t mostListed = 10;

Node toJson(const operations::ActiveOverride& request) {
  constexpr std::array scopes{"namespace", "workloads", "cluster"};
  const auto* action = request.key == policy::Key::WakeUntil ? "wake" : "sleep";
  return Node::object({{"action", request.key == policy::Key::PausedUntil ? "pause" : action},
                       {"scope", scopes.at(static_cast<std::size_t>(request.scope))},
                       {"until", operations::formatEnd(request.until)},
                       {"by", request.requester},
                       {"reason", request.reason}});
}

/// Failures first.
Node notReadyIn(const Listed& listed) {
  std::vector<std::pair<operations::UnitReason, bool>> causes;
  for (auto unit : listed.overview.notReady) {
    const operations::PodTrouble* worst = nullptr;
    for (const auto& trouble : listed.troubles) {
      if (unit.reason.empty() && trouble.workload == unit.key && (worst == nullptr || trouble.isFailure))
        worst = &trouble;
    }
    if (worst != nullptr) unit.reason = worst->words;
    causes.emplace_back(std::move(unit), worst != nullptr && worst->isFailure);
  }
  std::ranges::stable_partition(causes, [](const auto& cause) { return cause.second; });
  auto list = Node::array();
  for (const auto& [unit, failed] : causes | std::views::take(mostListed))
    list.push(operations::toJson(unit).set("failed", failed));
  return list;
}

}  // namespace

Node toJson(const Listed& listed) {
  constexpr std::array phases{"awake", "waking", "falling-asleep", "partly-asleep", "asleep", "paused"};
  const auto& overview = listed.overview;
  auto holdouts = Node::array();
  for (const auto& unit : overview.holdouts | std::views::take(mostListed)) holdouts.push(operations::toJson(unit));
  auto links = Node::array();
  for (const auto& link : listed.links | std::views::take(mostListed)) links.push(link);

  auto node = operations::toJson(overview.status);
  node.set("labels", operations::toJson(overview.labels))
      .set("phase", phases.at(static_cast<std::size_t>(overview.phase)))
      .set("since", formatTimestamp(listed.since))
      .set("meantToBeUp", overview.meantToBeUp)
      .set("ready", overview.meantToBeUp - overview.notReady.size())
      .set("notReady", notReadyIn(listed))
      .set("request", overview.request ? toJson(*overview.request) : Node())
      .set("holdouts", std::move(holdouts))
      .set("limitSeconds", overview.limit ? Node(overview.limit->count()) : Node())
      .set("warnings", overview.warnings)
      .set("links", std::move(links));
  return node;
}

void appendItem(std::string& list, std::string_view json, Rights rights) {
  if (!list.empty()) list += ',';
  list += json.substr(0, json.size() - 1);
  list += fmt::format(R"(,"mayWake":{},"maySleep":{}}})", rights.wake, rights.sleep);
}

std::optional<std::vector<std::string>> linksOf(json::View ingress) {
  std::set<std::string_view> secure;
  for (const auto tls : ingress["spec"]["tls"].items()) {
    for (const auto host : tls["hosts"].items()) secure.insert(host.text());
  }
  std::vector<std::string> links;
  for (const auto rule : ingress["spec"]["rules"].items()) {
    const auto host = rule["host"].text();
    if (host.empty() || !workload::isValidName(host)) continue;
    const auto wildcard = fmt::format("*{}", host.substr(std::min(host.find('.'), host.size())));
    links.push_back(
        fmt::format("{}://{}/", secure.contains(host) || secure.contains(wildcard) ? "https" : "http", host));
  }
  return links.empty() ? std::nullopt : std::optional(std::move(links));
}

}  // namespace downscaler::portal
