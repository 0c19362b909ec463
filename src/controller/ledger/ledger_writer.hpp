#pragma once

#include <optional>

#include "config_map_writer.hpp"
#include "downscaler/controller/options.hpp"
#include "meter.hpp"
#include "morning_recorder.hpp"

namespace downscaler::controller {

/// Moves what the meter shows into the ledger's ConfigMaps, and deletes the old ones.
class LedgerWriter {
 public:
  LedgerWriter(kube::Client& client, const Options& options, Meter& meter, MorningRecorder& mornings,
               std::function<bool()> leading);

  /// For a morning, which people ask about at once.
  void writeSoon();

  /// Writes for the last time, for a few seconds at most.
  void stop(net::Task done);

 private:
  void tick();
  /// Writes all up to now, one month after the other. With nothing to write it only looks.
  void write();
  void readEarlierLevels(Month month);
  void writeMonth(Month month);
  [[nodiscard]] std::optional<json::Node> nextWrite(Month month, json::View stored);
  [[nodiscard]] bool addTo(Ledger& ledger, Instant until, bool exists);
  void written(Month month, json::View configMap);
  void moveOn(Month month);
  void failed(const kube::Response& response);
  void finish();
  void deleteOld(Month month, Month serversMonth);

  kube::Client& client_;
  std::string ns_;
  std::string scope_;
  Meter& meter_;
  MorningRecorder& mornings_;
  std::function<bool()> leading_;
  Instant until_;
  bool retries_ = false;
  bool writesSoon_ = false;
  ConfigMapWriter writer_{ns_, "downscaler-ledger", "the ledger is off"};
  log::Once unreadableLog_;
  std::optional<Month> tidied_;
  std::optional<Capacity::Levels> latestLevels_;  // For a month's first ledger to go on from.
  net::Task onStopped_;
  net::Timer timer_;
  std::optional<kube::Pipeline> steps_;
};

}  // namespace downscaler::controller
