#pragma once

#include <optional>

#include "downscaler/controller/options.hpp"
#include "downscaler/kube/pipeline.hpp"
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
  void readEarlierHighs(Month month);
  void writeMonth(Month month);
  [[nodiscard]] std::optional<kube::Request> nextWrite(Month month, const kube::Response& present);
  [[nodiscard]] bool addTo(Ledger& ledger, Instant until, bool exists);
  void written(Month month, const kube::Response& response);
  void moveOn(Month month);
  void failed(const kube::Response& response);
  void finish();
  void deleteOld(Month month, Month serversMonth);
  void report(Code code, std::string message);

  kube::Client& client_;
  std::string ns_;
  std::string scope_;
  Meter& meter_;
  MorningRecorder& mornings_;
  std::function<bool()> leading_;
  Instant until_;
  bool retries_ = false;
  bool writesSoon_ = false;
  std::string lastReport_;
  std::optional<Month> tidied_;
  std::optional<Capacity::DailyHighs> latestHighs_;  // For a month's first ledger to go on from.
  net::Task onStopped_;
  net::Timer timer_;
  std::optional<kube::Pipeline> steps_;
};

}  // namespace downscaler::controller
