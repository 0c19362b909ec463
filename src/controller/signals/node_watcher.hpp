#pragma once

#include "downscaler/kube/store.hpp"
#include "reconciling/reconciler.hpp"

namespace downscaler::controller {

/// Tells the meter what the nodes can allocate, and the planner which of them the daemon runs on.
class NodeWatcher {
 public:
  NodeWatcher(kube::Client& client, const Options& options, Reconciler& reconciler, net::Task onOwnNode);

  /// Whether the ledger or an included kind has a use for it.
  static bool isNeeded(const Options& options, const workload::Kinds& kinds, const policy::Filters& filters);
  [[nodiscard]] bool hasAnswered() const { return answered_ || nodes_.finished(); }

 private:
  struct Node {
    workload::Resources allocatable;
    workload::Billing billing = workload::Billing::ByNode;

    bool operator==(const Node&) const = default;
  };

  Node decode(json::View node);
  void addUp();
  void answered();
  void failed(const kube::ReadFailure& failure);

  const Options& options_;
  Reconciler& reconciler_;
  net::Task onOwnNode_;
  bool answered_ = false;
  log::Once log_;
  net::Timer addingUp_;
  kube::Store<Node> nodes_;
};

}  // namespace downscaler::controller
