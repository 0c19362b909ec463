#pragma once

#include <deque>

#include "object.hpp"

namespace downscaler::simulator {

/// Like `deployments/shop/web`, or `namespaces//shop`.
using Id = std::string;

Id idOf(std::string_view resource, std::string_view ns, std::string_view name);

struct Stored {
  Id id;
  std::uint64_t version = 0;
  Object object;
  std::string json;
};

using Revision = std::shared_ptr<const Stored>;

/// etcd: objects under one counter of versions, with the recent history.
class Store {
 public:
  struct Event {
    Revision before;  ///< Null for a new object.
    Revision after;   ///< For a deletion, the last state under the new version.
    bool deleted = false;
  };
  struct Snapshot {
    std::map<Id, Revision, std::less<>> objects;
    std::uint64_t version = 100;
  };

  [[nodiscard]] Revision find(std::string_view id) const;
  /// What starts with the prefix, as it was at a version that is still in the history.
  [[nodiscard]] std::vector<Revision> list(std::string_view prefix, std::uint64_t asOf) const;
  [[nodiscard]] std::uint64_t version() const { return present_.version; }
  [[nodiscard]] const std::deque<Event>& history() const { return history_; }
  /// The history has all that came after this version.
  [[nodiscard]] std::uint64_t compactedAt() const { return present_.version - history_.size(); }

  /// A new object gets its name, namespace and uid here. A write that changes nothing keeps the version.
  Revision put(const Id& id, Object object);
  /// Does nothing if the object is gone.
  void change(const Id& id, const std::function<void(Object&)>& edit);
  void erase(const Id& id);
  void compact() { history_.clear(); }
  void observe(std::function<void(const Event&)> observer) { observers_.push_back(std::move(observer)); }

  [[nodiscard]] const Snapshot& snapshot() const { return present_; }
  /// Nobody is told. `laterWrites` are made to other resources before anyone can connect.
  void restore(Snapshot snapshot, std::uint64_t laterWrites);

 private:
  Revision commit(const Id& id, Object object, bool deleted);

  Snapshot present_;
  std::deque<Event> history_;
  std::uint64_t created_ = 0;
  std::vector<std::function<void(const Event&)>> observers_;
};

}  // namespace downscaler::simulator
