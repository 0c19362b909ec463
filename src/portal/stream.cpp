#include "stream.hpp"

#include <fmt/core.h>

#include "listing.hpp"

namespace downscaler::portal {
namespace {

constexpr std::size_t bytesInAnEvent = std::size_t{16} * 1024;
/// The page takes a longer silence for a cut.
constexpr Seconds longestSilence{5};

}  // namespace

json::Node conditionFor(const Viewer& viewer, const NamespaceList& list) {
  return list.condition().set("user", viewer.identity().user).set("rightsKnown", !viewer.unanswered());
}

Stream::Stream(net::Loop& loop, NamespaceList& list, Viewer& viewer, net::Responder& responder)
    : loop_(loop), list_(list), viewer_(viewer), responder_(responder) {
  responder.begin({.contentType = "text/event-stream", .fields = {{"X-Accel-Buffering", "no"}}}, [this] { proceed(); });
}

void Stream::proceed() {
  viewer_.renew();
  if (std::exchange(rightsSeen_, viewer_.changes()) != viewer_.changes()) {
    revision_ = 0;
    beginning_ = true;
  }
  if (auto event = nextEvent(); !event.empty()) {
    lastSent_ = loop_.now();
    return responder_.send(std::move(event), [this] { proceed(); });
  }
  if (list_.changedAfter(revision_) != nullptr) return reviewNewNamespaces();
  wait_ = list_.onNews([this] { proceed(); });
}

std::string Stream::nextEvent() {
  const auto first = revision_;
  std::string items;
  auto gone = json::Node::array();
  bool anyGone = false;
  const auto* entry = list_.changedAfter(revision_);
  for (; entry != nullptr && items.size() < bytesInAnEvent; entry = list_.changedAfter(revision_)) {
    const auto rights = viewer_.rightsIn(entry->name);
    if (!rights && !entry->json.empty()) break;
    revision_ = entry->revision;
    if (!rights || !rights->see) continue;
    entry->json.empty() ? void(gone.push(entry->name.view())) : appendItem(items, entry->json, *rights);
    anyGone = anyGone || entry->json.empty();
  }
  const bool begins = beginning_ && first == 0;
  if (entry != nullptr && revision_ == first) return "";
  const bool ends = beginning_ && entry == nullptr;
  beginning_ = beginning_ && !ends;

  auto condition = conditionFor(viewer_, list_).dump();
  if (items.empty() && !anyGone && !begins && !ends && condition == condition_ &&
      loop_.now() < lastSent_ + longestSilence)
    return "";
  condition_ = std::move(condition);
  return fmt::format(R"(data: {{"at":"{}","cluster":{},"begins":{},"whole":{},"items":[{}],"gone":{}}}{})",
                     formatTimestamp(loop_.instant()), condition_, begins, !beginning_, items, gone.dump(), "\n\n");
}

void Stream::reviewNewNamespaces() {
  auto names = list_.names();
  std::erase_if(names, [this](const Symbol& ns) { return viewer_.rightsIn(ns).has_value(); });
  wait_ = viewer_.review(names, {}, [this] { proceed(); });
}

}  // namespace downscaler::portal
