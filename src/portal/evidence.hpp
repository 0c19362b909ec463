#pragma once

#include "cluster_watcher.hpp"

namespace downscaler::portal {

/// Keeps up with the pods, and the Events of StatefulSets, in the namespaces where they may explain something.
class EvidenceReader {
 public:
  EvidenceReader(kube::Client& client, std::function<void(const Symbol&)> onChange)
      : client_(client), onChange_(std::move(onChange)) {}

  /// From that time on, or from an earlier one that was given before. The end of time ends the need.
  void needPods(const Symbol& ns, Instant from);
  void needEvents(const Symbol& ns, Instant from);
  /// Call each second.
  void follow(Instant now);
  [[nodiscard]] plan::Evidence in(const Symbol& ns) const;

 private:
  void watchPods(Instant now);
  void listEvents(Instant now);

  kube::Client& client_;
  std::function<void(const Symbol&)> onChange_;
  std::map<Symbol, Instant> podsNeededFrom_;
  std::map<Symbol, kube::Store<plan::Evidence>> pods_;
  std::map<Symbol, Instant> eventsDueAt_;
  std::map<Symbol, plan::Evidence> events_;
  std::optional<kube::Pipeline> listing_;
};

}  // namespace downscaler::portal
