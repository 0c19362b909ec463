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
  const auto& [user, groups] = viewer.identity();
  return list.condition()
      .set("user", user)
      .set("ownWake", policy::personalWakeId(viewer.name()))
      .set("groups", json::Node::arrayOf(groups))
      .set("rightsKnown", !viewer.unanswered());
}

Stream::Stream(net::Loop& loop, NamespaceList& list, Viewer& viewer, Seconds mostAge, net::Responder& responder)
    : loop_(loop), list_(list), viewer_(viewer), responder_(responder) {
  review_ = viewer.review(list.names(), mostAge, Viewer::Urgency::Rest, [this] {
    checking_ = false;
    if (wait_ != nullptr) proceed();
  });
  responder.begin({.contentType = "text/event-stream", .fields = {{"X-Accel-Buffering", "no"}}}, [this] { proceed(); });
}

void Stream::proceed() {
  wait_.reset();
  viewer_.renew();
  if (rightsSeen_ != viewer_.changes()) {
    rightsSeen_ = viewer_.changes();
    newlyVisibleSeen_ = viewer_.newlyVisible().size();
    revision_ = 0;
    beginning_ = true;
  }
  if (auto event = nextEvent(); !event.empty()) {
    lastSent_ = loop_.now();
    return responder_.send(std::move(event), [this] { proceed(); });
  }
  wait_ = list_.onNews([this] { proceed(); });
}

void Stream::addChanges(json::PackedArray& items, std::vector<std::string_view>& gone) {
  std::vector<Symbol> unknown;
  const auto add = [&](const NamespaceList::Entry& entry) {
    const auto rights = viewer_.rightsIn(entry.name);
    if (!rights && entry.item) unknown.push_back(entry.name);
    if (!rights || !rights->see) return;
    if (entry.item) addItem(items, *entry.item, *rights);
    if (!entry.item) gone.push_back(entry.name.view());
  };
  while (items.bytes() < bytesInAnEvent && newlyVisibleSeen_ < viewer_.newlyVisible().size()) {
    const auto* entry = list_.find(viewer_.newlyVisible()[newlyVisibleSeen_++]);
    // A later one is still to come among the changes.
    if (entry != nullptr && entry->revision <= revision_) add(*entry);
  }
  for (const auto* entry = list_.changedAfter(revision_); entry != nullptr && items.bytes() < bytesInAnEvent;
       entry = list_.changedAfter(revision_)) {
    revision_ = entry->revision;
    add(*entry);
  }
  viewer_.ask(unknown, Viewer::memory, checking_ ? Viewer::Urgency::Rest : Viewer::Urgency::Likely);
}

std::string Stream::nextEvent() {
  const bool begins = beginning_ && revision_ == 0;
  json::PackedArray items;
  std::vector<std::string_view> gone;
  addChanges(items, gone);
  const bool hasMore = list_.changedAfter(revision_) != nullptr || newlyVisibleSeen_ < viewer_.newlyVisible().size();
  const bool ends = beginning_ && !hasMore;
  beginning_ = beginning_ && !ends;
  const auto condition = conditionFor(viewer_, list_).set("checking", checking_);
  const bool hasNews = items.bytes() > 0 || !gone.empty() || begins || ends || condition.dump() != condition_;
  if (!hasNews && loop_.now() < lastSent_ + longestSilence) return "";
  condition_ = condition.dump();
  auto event = json::Node::object({{"at", formatTimestamp(loop_.instant())},
                                   {"cluster", condition},
                                   {"begins", begins},
                                   {"drawable", !beginning_},
                                   {"whole", !beginning_ && !checking_ && !hasMore},
                                   {"gone", json::Node::arrayOf(gone)}});
  return fmt::format("data: {}\n\n", items.dumpIn(std::move(event), "items"));
}

}  // namespace downscaler::portal
