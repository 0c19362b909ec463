#pragma once

// What has happened in a namespace, as a part of its status.

#include "downscaler/controller/published_status.hpp"

namespace downscaler::controller {

inline constexpr Seconds historyLength = std::chrono::days(14);
inline constexpr std::size_t mostHistoryEntries = 500;

/// For all the workloads that changed together, for one reason.
struct HistoryEntry {
  enum class Event : std::uint8_t { Slept, Woke, Ready, Late, KeptUp, Refused, Paused, Resumed };

  static constexpr std::size_t mostNamed = 20;

  Instant at;
  Event event = Event::Slept;
  Symbol reason;
  Symbol by;
  std::vector<Symbol> workloads;  ///< Like `deployment/web`.
  std::size_t more = 0;           ///< Workloads, beyond those that it names.

  // These two are not stored.
  bool isDoubtful = false;  ///< No reply has shown that it is new.
  Instant previousTurn;     ///< When this daemon last turned them the other way.

  [[nodiscard]] std::size_t size() const { return workloads.size() + more; }
  [[nodiscard]] json::Node toJson() const;
  bool operator==(const HistoryEntry&) const = default;
};

/// The oldest first.
using History = std::vector<HistoryEntry>;

/// Like `kept-up`.
std::string_view nameOf(HistoryEntry::Event event);

/// Whether it has that very entry, perhaps with more workloads.
bool hasEntry(const History& history, const HistoryEntry& entry);

/// Puts it in its place, or joins it to an entry about the same change.
void addEntry(History& history, HistoryEntry entry);

/// The same for entries that are not stored yet. Doubtful ones stay apart, to be checked against the stored history.
void addNews(History& news, HistoryEntry entry);

/// Without the entries that are too old, and the oldest of those that are too many or do not fit.
std::string encodeHistory(const History& history, Instant now, std::size_t room);

/// Of that daemon, or with none named of all.
History historyIn(json::View configMap, std::string_view daemon = {});

}  // namespace downscaler::controller
