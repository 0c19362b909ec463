#include "node_watcher.hpp"

#include <algorithm>

#include "downscaler/support/log.hpp"

namespace downscaler::controller {
namespace {

std::set<std::string> groupsOfNode(json::View metadata) {
  std::set<std::string> names;
  for (const auto* label : {"karpenter.sh/nodepool", "eks.amazonaws.com/nodegroup", "cloud.google.com/gke-nodepool",
                            "kubernetes.azure.com/agentpool"})
    names.insert(metadata["labels"][label].str());
  // A MachineSet has the name of its MachineDeployment and a suffix.
  const auto owner = metadata["annotations"]["cluster.x-k8s.io/owner-name"].str();
  names.insert({owner, owner.substr(0, owner.rfind('-'))});
  names.erase("");
  return names;
}

}  // namespace

bool NodeWatcher::isNeeded(const Options& options, const workload::Kinds& kinds, const policy::Filters& filters) {
  const auto isIncludedGroup = [](const workload::Kind& kind) { return kind.included && kind.isNodeGroup(); };
  if (!options.ownNode.empty() && std::ranges::any_of(kinds.rows(), isIncludedGroup)) return true;
  return !options.ledgerNamespace.empty() && !options.dryRun && filters.namespaces.empty();
}

NodeWatcher::NodeWatcher(kube::Client& client, const Options& options, Reconciler& reconciler, net::Task onOwnNode)
    : options_(options),
      reconciler_(reconciler),
      onOwnNode_(std::move(onOwnNode)),
      addingUp_(client.loop()),
      nodes_(client, {.resource = {.plural = "nodes", .namespaced = false}, .pageSize = 25},
             {.decode = [this](json::View node) { return decode(node); },
              .onChange =
                  [this](const kube::ObjectName&, const Node*, const Node*) {
                    if (nodes_.upToDate() && !addingUp_.pending())
                      addingUp_.after(net::Millis(100), [this] { addUp(); });
                  },
              .onListEnd =
                  [this] {
                    addUp();
                    answered();
                  },
              .onFailure = [this](const kube::ReadFailure& failure) { failed(failure); }},
             {.watch = options.mirror.watch, .longestWaitWhenForbidden = Seconds(300)}) {
  reconciler_.mirror().observe().awaitsOwnNode = !options.ownNode.empty();
}

NodeWatcher::Node NodeWatcher::decode(json::View node) {
  if (!answered_ && node["metadata"]["name"].text() == options_.ownNode)
    reconciler_.mirror().observe().ownNodeGroups = groupsOfNode(node["metadata"]);
  return {workload::resourcesIn(node["status"]["allocatable"]), workload::billingOf(node["metadata"])};
}

void NodeWatcher::addUp() {
  Meter::Nodes all;
  bool hasMachines = false;
  nodes_.forEachIn({}, [&](const kube::ObjectName&, const Node& node) {
    all.allocatable += node.allocatable;
    if (node.billing != workload::Billing::NoMachine) ++all.count;
    hasMachines = hasMachines || node.billing == workload::Billing::ByNode;
    all.areBilledByPod = !hasMachines;
  });
  reconciler_.meter().setNodes(std::move(all));
}

void NodeWatcher::answered() {
  if (std::exchange(answered_, true) || options_.ownNode.empty()) return;
  reconciler_.mirror().observe().awaitsOwnNode = false;
  onOwnNode_();
  for (const auto& [key, tracker] : reconciler_.units()) {
    if (const auto* kind = reconciler_.mirror().inventory().kinds().find(key.type);
        kind != nullptr && kind->isNodeGroup())
      reconciler_.reconsider(key);
  }
}

// A single pass that gives up leaves the node groups as they are.
void NodeWatcher::failed(const kube::ReadFailure& failure) {
  if (reconciler_.meter().watchesNodes() && failure.response.status != net::status::tooManyRequests)
    reconciler_.meter().setNodes(std::nullopt);
  if (!failure.forbidden()) return;
  log_.notice({Code::MissingPermission, "missing permission to list and watch nodes",
               "the ledger does not show which were removed, and the daemon's own node group is not protected",
               Severity::Info});
  answered();
}

}  // namespace downscaler::controller
