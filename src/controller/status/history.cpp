#include "downscaler/controller/history.hpp"

#include <ranges>

#include "downscaler/net/url.hpp"
#include "downscaler/support/gzip.hpp"

namespace downscaler::controller {
namespace {

constexpr std::array<std::string_view, 8> eventNames{"slept",   "woke",    "ready",  "late",
                                                     "kept-up", "refused", "paused", "resumed"};

constexpr Seconds sameChange = std::chrono::minutes(2);

std::size_t namedInBoth(const HistoryEntry& one, const HistoryEntry& other) {
  return static_cast<std::size_t>(std::ranges::count_if(
      one.workloads, [&](const Symbol& name) { return std::ranges::count(other.workloads, name) > 0; }));
}

void join(HistoryEntry& entry, const HistoryEntry& other) {
  const auto twice = namedInBoth(entry, other);
  const auto size = entry.size() + other.size() - twice;
  for (const auto& name : other.workloads) {
    if (entry.workloads.size() < HistoryEntry::mostNamed && std::ranges::count(entry.workloads, name) == 0)
      entry.workloads.push_back(name);
  }
  std::ranges::sort(entry.workloads);
  entry.previousTurn = std::max(entry.previousTurn, other.previousTurn);
  entry.more = std::max(size, entry.workloads.size()) - entry.workloads.size();
}

bool isATurn(HistoryEntry::Event event) {
  return event == HistoryEntry::Event::Slept || event == HistoryEntry::Event::Woke;
}

/// Whether `other` may have turned back some workloads of `entry`, although no name shows it.
bool mayUndo(const HistoryEntry& other, const HistoryEntry& entry) {
  using enum HistoryEntry::Event;
  constexpr std::array<std::pair<HistoryEntry::Event, HistoryEntry::Event>, 7> undoings{{{Woke, Slept},
                                                                                         {Slept, Woke},
                                                                                         {Slept, Ready},
                                                                                         {Slept, Late},
                                                                                         {Slept, KeptUp},
                                                                                         {Resumed, Paused},
                                                                                         {Paused, Resumed}}};
  return other.more + entry.more > 0 && std::ranges::count(undoings, std::pair(other.event, entry.event)) > 0;
}

/// A second daemon, or one whose view has gone back, may tell of the same sleep or wake again.
void dropWhatIsTold(const History& history, HistoryEntry& entry) {
  constexpr Seconds sameTurn = std::chrono::minutes(10);
  if (!isATurn(entry.event)) return;
  const auto isTold = [&](const Symbol& name) {
    // After a clock was set far back, what is near in time is long ago.
    bool isLatest = history.empty() || history.back().at <= entry.at + sameTurn;
    for (auto other = history.rbegin(); other != history.rend() && other->at >= entry.at - sameTurn; ++other) {
      // The entry about this workload's previous turn may count it without naming it.
      const bool countsIt = other->more > 0 && other->event != entry.event && other->at <= entry.previousTurn &&
                            entry.previousTurn <= other->at + sameChange;
      if (!isATurn(other->event) || (!countsIt && std::ranges::count(other->workloads, name) == 0)) continue;
      const auto within = isLatest || entry.isDoubtful ? sameTurn : sameChange;
      if (entry.isDoubtful && other->at < entry.previousTurn) break;
      if (other->event == entry.event && std::chrono::abs(other->at - entry.at) <= within) return true;
      if (other->at <= entry.at && !entry.isDoubtful) break;
      isLatest = false;
    }
    return false;
  };
  std::erase_if(entry.workloads, isTold);
}

void joinOrInsert(History& history, HistoryEntry entry) {
  if (entry.workloads.empty()) return;
  // Workloads that woke together become ready one by one, and their entry has the time of the last.
  const bool isReady = entry.event == HistoryEntry::Event::Ready;
  const Seconds together = isReady ? std::chrono::hours(1) : sameChange;
  auto earliest = entry.at - together;
  for (auto other = history.rbegin(); other != history.rend() && other->at >= earliest; ++other) {
    const bool isAlike = std::tie(other->event, other->reason, other->by, other->isDoubtful) ==
                         std::tie(entry.event, entry.reason, entry.by, entry.isDoubtful);
    // A doubtful entry is checked against the history since its previous turn, so it can have only one.
    const bool sharesTheDoubt = !entry.isDoubtful || other->previousTurn == entry.previousTurn;
    if (isAlike && sharesTheDoubt && other->at <= entry.at + together) {
      join(*other, entry);
      if (!isReady || other->at >= entry.at) return;
      other->at = entry.at;
      std::ranges::stable_sort(history, {}, &HistoryEntry::at);
      return;
    }
    if (other->at <= entry.at && namedInBoth(*other, entry) > 0) break;
    // Nothing is joined across that, but for an entry of the same second, which is of the same wave.
    if (other->at <= entry.at && mayUndo(*other, entry)) earliest = other->at;
  }
  const auto later = std::ranges::upper_bound(history, entry.at, {}, &HistoryEntry::at);
  history.insert(later, std::move(entry));
}

/// The same reasons and workloads come each night, so each is stored once. The API server then has little to rewrite.
template <typename Value>
class Table {
 public:
  /// Adds the room that a new one takes to `bytes`.
  std::size_t placeOf(const Value& value, const std::function<json::Node()>& asJson, std::size_t& bytes) {
    const auto [place, isNew] = places_.try_emplace(value, nodes_.size());
    if (isNew) bytes += nodes_.emplace_back(asJson()).dump().size() + 1;
    return place->second;
  }
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }
  [[nodiscard]] json::Node first(std::size_t count) const {
    return json::Node::arrayOf(std::span(nodes_).first(count), std::identity());
  }

 private:
  std::map<Value, std::size_t> places_;
  std::vector<json::Node> nodes_;
};

/// The API server rewrites all of a ConfigMap for each copy of the sizes, and a long history would slow the wave.
std::string packedIfLong(std::string text) {
  constexpr std::size_t longestPlain = 4096;
  if (text.size() <= longestPlain) return text;
  auto packed = newPart().set("gzip", net::encodeBase64(gzip(text))).dump();
  return packed.size() < text.size() ? packed : text;
}

void addEntriesIn(json::View root, History& history) {
  const auto symbolIn = [](json::View words) { return Symbol(text::printable(text::prefix(words.text(), 1000))); };
  std::vector<Symbol> texts;
  for (const auto words : root["texts"].items()) texts.push_back(symbolIn(words));
  std::vector<std::vector<Symbol>> groups;
  for (const auto names : root["groups"].items()) {
    auto& group = groups.emplace_back();
    for (const auto name : names.items()) {
      if (group.size() < HistoryEntry::mostNamed) group.push_back(symbolIn(name));
    }
  }
  const auto pick = [](const auto& table, json::View place) {
    const auto index = static_cast<std::size_t>(place.integer().value_or(-1));
    if (index >= table.size()) throw InputError("it names what is not there");
    return table[index];
  };
  std::size_t count = 0;
  for (const auto node : root["entries"].items()) {
    const auto* event = std::ranges::find(eventNames, node["event"].text());
    if (event == eventNames.end() || ++count > 2 * mostHistoryEntries) continue;
    try {
      history.push_back({.at = parseTimestamp(node["at"].text()),
                         .event = static_cast<HistoryEntry::Event>(event - eventNames.begin()),
                         .reason = pick(texts, node["reason"]),
                         .by = node["by"].exists() ? pick(texts, node["by"]) : Symbol(),
                         .workloads = pick(groups, node["group"]),
                         .more = static_cast<std::size_t>(
                             std::clamp<std::int64_t>(node["more"].integer().value_or(0), 0, INT32_MAX))});
    } catch (const InputError&) {
      continue;  // One entry must not cost the others.
    }
  }
}

}  // namespace

std::string_view nameOf(HistoryEntry::Event event) { return eventNames.at(static_cast<std::size_t>(event)); }

json::Node HistoryEntry::toJson() const {
  auto node = json::Node::object({{"at", formatTimestamp(at)},
                                  {"event", nameOf(event)},
                                  {"reason", reason.view()},
                                  {"by", by.view()},
                                  {"workloads", json::Node::arrayOf(workloads, std::mem_fn(&Symbol::view))}});
  if (more > 0) node.set("moreWorkloads", more);
  return node;
}

bool hasEntry(const History& history, const HistoryEntry& entry) {
  return std::ranges::any_of(history, [&entry](const HistoryEntry& other) {
    return std::tie(other.at, other.event, other.reason) == std::tie(entry.at, entry.event, entry.reason) &&
           other.size() >= entry.size() && namedInBoth(other, entry) == entry.workloads.size();
  });
}

void addNews(History& news, HistoryEntry entry) {
  dropWhatIsTold(news, entry);
  joinOrInsert(news, std::move(entry));
}

void addEntry(History& history, HistoryEntry entry) {
  dropWhatIsTold(history, entry);
  entry.isDoubtful = false;
  joinOrInsert(history, std::move(entry));
}

std::string encodeHistory(const History& history, Instant now, std::size_t room) {
  using json::Node;
  Table<Symbol> texts;
  Table<std::vector<Symbol>> groups;
  const auto frame = [&](std::size_t textCount, std::size_t groupCount) {
    return newPart().set("texts", texts.first(textCount)).set("groups", groups.first(groupCount));
  };
  std::size_t bytes = json::PackedArray().dumpIn(frame(0, 0), "entries").size();
  const auto placeOfText = [&](const Symbol& words) {
    return texts.placeOf(words, [&] { return Node(words.view()); }, bytes);
  };
  std::vector<json::Packed> latestFirst;
  std::pair<std::size_t, std::size_t> used;
  for (const auto& entry : history | std::views::reverse) {
    // Only an edit by hand is that far ahead, and it would never grow old.
    if (entry.at > now + schedule::oneDay) continue;
    const auto namesAsJson = [&] { return Node::arrayOf(entry.workloads, std::mem_fn(&Symbol::view)); };
    auto node = Node::object({{"at", formatTimestamp(entry.at)},
                              {"event", nameOf(entry.event)},
                              {"reason", placeOfText(entry.reason)},
                              {"group", groups.placeOf(entry.workloads, namesAsJson, bytes)}});
    if (!entry.by.empty()) node.set("by", placeOfText(entry.by));
    if (entry.more > 0) node.set("more", entry.more);
    json::Packed packed(node);
    bytes += packed.bytes() + 1;
    if (entry.at < now - historyLength || latestFirst.size() == mostHistoryEntries || bytes > room) break;
    latestFirst.push_back(std::move(packed));
    used = {texts.size(), groups.size()};
  }
  json::PackedArray entries;
  for (const auto& packed : latestFirst | std::views::reverse) entries.push(packed);
  return packedIfLong(entries.dumpIn(frame(used.first, used.second), "entries"));
}

History historyIn(json::View configMap, std::string_view daemon) {
  History history;
  forEachPart(configMap, StatusPart::History, [&](std::string_view writer, json::View root) {
    if (!daemon.empty() && writer != daemon) return;
    json::Parser parser;
    const auto packed = root["gzip"].text();
    addEntriesIn(packed.empty() ? root : parser.parse(gunzip(net::decodeBase64(packed), mostStatusBytes)), history);
  });
  std::ranges::stable_sort(history, {}, &HistoryEntry::at);
  return history;
}

}  // namespace downscaler::controller
