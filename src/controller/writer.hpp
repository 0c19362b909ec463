#pragma once

#include "reporter.hpp"

namespace downscaler::controller {

/// Sends patches, no faster than the server and the rate limit allow, and keeps the cache abreast of them.
class Writer {
 public:
  using Done = std::function<void(const kube::Response&)>;

  /// `onRoom` runs when a pause has ended.
  Writer(kube::Client& client, Mirror& mirror, kube::Task onRoom);

  /// If there is none for now, a reply or `onRoom` follows.
  bool hasRoom();
  [[nodiscard]] unsigned underWay() const { return underWay_; }
  [[nodiscard]] unsigned limit() const { return throttle_.limit(); }

  /// By the time of `done`, the cache holds the result of the patch or, after a conflict, the fresh object.
  void send(const plan::Patch& patch, Done done);

 private:
  struct Target {
    const workload::Kind* kind;
    workload::ObjectKey key;
    std::string path;
    std::string version;
  };

  void patched(const Target& target, const kube::Response& response, const Done& done);
  kube::Response absorb(const Target& target, const kube::Response& response);

  static constexpr unsigned mostAtOnce = 8;

  kube::Client& client_;
  Mirror& mirror_;
  kube::Task onRoom_;
  kube::Timer pause_;
  kube::Throttle throttle_{mostAtOnce};
  unsigned underWay_ = 0;
};

}  // namespace downscaler::controller
