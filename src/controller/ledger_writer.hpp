#pragma once

#include "downscaler/kube/reflector.hpp"
#include "meter.hpp"

namespace downscaler::controller {

/// Moves what the meter shows into the ledger's ConfigMaps, and deletes the old ones.
class LedgerWriter {
 public:
  LedgerWriter(kube::Client& client, std::string ns, Meter& meter, const workload::Inventory& inventory,
               std::function<bool()> leading);

  /// Writes for the last time, for a few seconds at most.
  void stop(net::Task done);

 private:
  void tick();
  void clockSetBack();
  void endAfter(Seconds delay);
  /// For the earliest month that is open. With `until_` not past the meter's start, it only looks.
  void read();
  void update(const kube::Response& response);
  void written(const kube::Response& response, Instant until);
  void moveOn(Instant countedUntil);
  void failed(const kube::Response& response);
  void report(Code code, std::string message);
  void finish(Seconds untilNext);
  void deleteOld(Month serversMonth);
  void deleteNext();
  [[nodiscard]] std::string pathOf(std::string_view name) const;

  kube::Client& client_;
  net::Loop& loop_;
  std::string ns_;
  Meter& meter_;
  const workload::Inventory& inventory_;
  std::function<bool()> leading_;
  Month month_{};
  Instant until_;
  unsigned conflicts_ = 0;
  std::string lastReport_;
  std::optional<Month> tidied_;
  std::set<Month> stored_;
  net::Alarm alarm_;
  net::Handle request_;
  net::Handle deletion_;
  std::optional<kube::Reflector> listing_;
  net::Task onStopped_;
  bool stopped_ = false;
  net::Timer patience_;
};

}  // namespace downscaler::controller
