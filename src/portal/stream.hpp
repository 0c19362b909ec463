#pragma once

#include "namespace_list.hpp"
#include "viewer.hpp"

namespace downscaler::portal {

/// The member `cluster` of a reply.
json::Node conditionFor(const Viewer& viewer, const NamespaceList& list);

/// Server-sent events for one open page. It keeps only its place on the list, so a slow reader costs no memory.
class Stream final : public net::Pending {
 public:
  /// It shows each namespace as soon as it has an answer that is no older than `mostAge`.
  Stream(net::Loop& loop, NamespaceList& list, Viewer& viewer, Seconds mostAge, net::Responder& responder);

 private:
  void proceed();
  std::string nextEvent();
  void addChanges(json::PackedArray& items, std::vector<std::string_view>& gone);

  net::Loop& loop_;
  NamespaceList& list_;
  Viewer& viewer_;
  net::Responder& responder_;
  std::uint64_t revision_ = 0;
  std::optional<std::uint64_t> rightsSeen_;
  std::size_t newlyVisibleSeen_ = 0;
  bool beginning_ = false;
  bool checking_ = true;
  std::string condition_;
  net::TimePoint lastSent_;
  net::Handle wait_;  // Null while it sends.
  net::Handle review_;
};

}  // namespace downscaler::portal
