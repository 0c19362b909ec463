#pragma once

#include "namespace_list.hpp"
#include "viewer.hpp"

namespace downscaler::portal {

/// The member `cluster` of a reply.
json::Node conditionFor(const Viewer& viewer, const NamespaceList& list);

/// Server-sent events for one open page. It keeps only its place on the list, so a slow reader costs no memory.
class Stream final : public net::Pending {
 public:
  Stream(net::Loop& loop, NamespaceList& list, Viewer& viewer, net::Responder& responder);

 private:
  void proceed();
  std::string nextEvent();
  void reviewNewNamespaces();

  net::Loop& loop_;
  NamespaceList& list_;
  Viewer& viewer_;
  net::Responder& responder_;
  std::uint64_t revision_ = 0;
  std::optional<std::uint64_t> rightsSeen_;
  bool beginning_ = false;
  std::string condition_;
  net::TimePoint lastSent_;
  net::Handle wait_;
};

}  // namespace downscaler::portal
