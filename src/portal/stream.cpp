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
  if (rightsSeen_ != viewer_.changes()) {
    rightsSeen_ = viewer_.changes();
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
  json::PackedArray items;
  std::vector<std::string_view> gone;
  const auto* entry = list_.changedAfter(revision_);
  for (; entry != nullptr && items.bytes() < bytesInAnEvent; entry = list_.changedAfter(revision_)) {
    const auto rights = viewer_.rightsIn(entry->name);
    if (!rights && entry->item) break;
    revision_ = entry->revision;
    if (!rights || !rights->see) continue;
    if (entry->item) addItem(items, *entry->item, *rights);
    if (!entry->item) gone.push_back(entry->name.view());
  }
  const bool begins = beginning_ && first == 0;
  if (entry != nullptr && revision_ == first) return "";
  const bool ends = beginning_ && entry == nullptr;
  beginning_ = beginning_ && !ends;

  const auto condition = conditionFor(viewer_, list_);
  const bool hasNews = items.bytes() > 0 || !gone.empty() || begins || ends || condition.dump() != condition_;
  if (!hasNews && loop_.now() < lastSent_ + longestSilence) return "";
  condition_ = condition.dump();
  auto event = json::Node::object({{"at", formatTimestamp(loop_.instant())},
                                   {"cluster", condition},
                                   {"begins", begins},
                                   {"whole", !beginning_},
                                   {"gone", json::Node::arrayOf(gone)}});
  return fmt::format("data: {}\n\n", items.dumpIn(std::move(event), "items"));
}

void Stream::reviewNewNamespaces() {
  auto names = list_.names();
  std::erase_if(names, [this](const Symbol& ns) { return viewer_.rightsIn(ns).has_value(); });
  wait_ = viewer_.review(names, {}, [this] { proceed(); });
}

}  // namespace downscaler::portal
