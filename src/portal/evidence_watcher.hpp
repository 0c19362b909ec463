#pragma once

#include "cluster_watcher.hpp"

namespace downscaler::portal {

/// Watches the pods, or the Events, of a few namespaces in which they may explain something.
class EvidenceWatcher {
 public:
  EvidenceWatcher(kube::Client& client, kube::Collection collection, std::function<void(const Symbol&)> onChange)
      : client_(client), collection_(std::move(collection)), onChange_(std::move(onChange)) {}

  /// From that time on, or from an earlier one that was given before. The end of time ends the need.
  void need(const Symbol& ns, Instant from);
  /// Begins and ends the watches.
  void follow(Instant now);
  void addTo(plan::Evidence& evidence, const Symbol& ns) const;

 private:
  kube::Client& client_;
  kube::Collection collection_;
  std::function<void(const Symbol&)> onChange_;
  std::map<Symbol, Instant> neededFrom_;
  std::map<Symbol, kube::Store<plan::Evidence>> stores_;
};

}  // namespace downscaler::portal
