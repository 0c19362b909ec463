#include "downscaler/controller/daemon.hpp"

#include <fmt/core.h>

#include "calendar_reloader.hpp"
#include "downscaler/kube/lease.hpp"
#include "downscaler/support/log.hpp"
#include "http_server.hpp"
#include "metrics.hpp"

namespace downscaler::controller {
namespace {

// A write is atomic, so waiting for its reply only serves the log.
constexpr Seconds longestGoodbye{2};

class Daemon {
 public:
  Daemon(kube::Client& client, workload::Kinds& kinds, plan::Planner& planner, const Options& options)
      : client_(client),
        options_(options),
        reconciler_(client, kinds, planner, options,
                    {.mayWrite = [this] { return leading() && !stopping_; },
                     .onLateness = [this](double seconds) { metrics_.observeLateness(seconds); }}),
        calendars_(client.loop(), options.calendars,
                   [this, &planner](const std::string& name, schedule::Calendar calendar) {
                     planner.setCalendar(name, std::move(calendar));
                     reconciler_.reconsiderAll();
                   }) {
    listen(options.healthPort, "--health-port");
    if (options.metricsPort.number != options.healthPort.number) listen(options.metricsPort, "--metrics-port");
    // A dry run must not keep the real daemon from leading, and writes no Lease either.
    if (options.leaderElection && !options.dryRun) elect();
  }

  void run() {
    auto& loop = client_.loop();
    loop.onTerminate([this] { stopping_ = true; });
    loop.runUntil([this] { return stopping_; });
    log::info("stopping");
    kube::Timer deadline(loop);
    deadline.after(longestGoodbye, [] {});
    loop.runUntil([&] { return reconciler_.writer().underWay() == 0 || !deadline.pending(); });
    if (election_ == nullptr) return;
    bool resigned = false;
    deadline.after(longestGoodbye, [] {});
    election_->resign([&] { resigned = true; });
    loop.runUntil([&] { return resigned || !deadline.pending(); });
  }

 private:
  [[nodiscard]] bool leading() const { return election_ == nullptr || election_->leading(); }

  void elect() {
    const auto identity = fmt::format("{}_{:08x}", kube::hostName(), kube::randomBelow(UINT32_MAX));
    const kube::LeaseOptions lease{.ns = client_.access().ns, .identity = identity};
    log::info(fmt::format("standing by for Lease {}/{} as {}", lease.ns, lease.name, identity));
    election_ = std::make_unique<kube::Election>(client_, lease, [this] {
      if (!leading()) return log::warning("no longer leading; standing by");
      log::info("leading");
      reconciler_.reconsiderAll();
    });
    election_->start();
  }

  void listen(Port port, std::string_view flag) {
    if (port.number == 0) return;
    try {
      servers_.emplace_back(client_.loop(), options_.bindAddress, port.number,
                            [this, port](std::string_view path) { return answer(port, path); });
    } catch (const std::runtime_error& error) {
      const auto message = fmt::format("cannot listen on port {}: {}; choose another with {}, or 0 for none",
                                       port.number, error.what(), flag);
      if (port.chosen) throw std::runtime_error(message);
      log::warning(message);
    }
  }

  [[nodiscard]] HttpServer::Reply answer(Port port, std::string_view path) const {
    if (path == "/healthz" || (path == "/readyz" && reconciler_.synced())) return {.body = "ok\n"};
    if (path == "/readyz") return {.status = 503, .body = "still reading the cluster\n"};
    if (path == "/metrics" && port.number == options_.metricsPort.number) {
      return {.body = metrics_.render(reconciler_, client_, leading(), options_.dryRun),
              .contentType = "text/plain; version=0.0.4; charset=utf-8"};
    }
    return {.status = 404, .body = "not found\n"};
  }

  kube::Client& client_;
  const Options& options_;
  Metrics metrics_;
  std::unique_ptr<kube::Election> election_;
  Reconciler reconciler_;
  CalendarReloader calendars_;
  std::deque<HttpServer> servers_;
  bool stopping_ = false;
};

}  // namespace

void runDaemon(kube::Client& client, workload::Kinds& kinds, plan::Planner& planner, const Options& options) {
  Daemon(client, kinds, planner, options).run();
}

PassResult runOnce(kube::Client& client, workload::Kinds& kinds, const plan::Planner& planner, Options options) {
  options.mirror.watch = false;
  const auto interrupted = std::make_shared<bool>(false);  // The signal may come after we have returned.
  client.loop().onTerminate([interrupted] { *interrupted = true; });
  PassResult result;
  for (unsigned pass = 1;; ++pass) {
    Reconciler reconciler(client, kinds, planner, options, {});
    client.loop().runUntil([&] { return *interrupted || reconciler.idle(); });
    result.failed = reconciler.anyFailure();
    result.writes += reconciler.figures().writes;
    kube::Timer pause(client.loop());
    const bool again = reconciler.anyWaiting() && !options.dryRun;
    if (again) pause.after(kube::backoff(pass, Seconds(1), Seconds(15)), [] {});
    client.loop().runUntil([&] { return *interrupted || !pause.pending(); });
    result.interrupted = *interrupted;
    if (!again || *interrupted) return result;
  }
}

}  // namespace downscaler::controller
