#include "downscaler/controller/controller.hpp"

#include <fmt/core.h>

#include "bookkeeper.hpp"
#include "downscaler/kube/lease.hpp"
#include "downscaler/support/log.hpp"
#include "metrics.hpp"
#include "publisher.hpp"
#include "traffic.hpp"

namespace downscaler::controller {
namespace {

// A write is atomic, so waiting for its reply serves only the log, and the undoing of what admission altered.
constexpr Seconds longestGoodbye{2};

}  // namespace

class Controller::Impl {
 public:
  Impl(kube::Client& client, workload::Kinds& kinds, const plan::Planner& planner, Options options)
      : client_(client),
        options_(std::move(options)),
        goodbye_(client.loop()),
        reconciler_(client, kinds, planner, options_,
                    {.mayWrite = [this] { return leading() && !stopping_; },
                     .onLateness = [this](double seconds) { metrics_.observeLateness(seconds); },
                     .onSynced = [this, &planner] { synced(planner); }}) {
    // A dry run must not keep the real daemon from leading, and writes no Lease either.
    if (options_.lease && !options_.dryRun) elect(*options_.lease);
  }

  void publish(const PublishedSettings& settings, const OnLeadersFiles& onLeadersFiles) {
    metrics_.observeFiles(settings);
    if (options_.dryRun) return;
    if (!publisher_) {
      publisher_.emplace(
          client_, options_.mirror.controlNamespace, options_.ownPod,
          Publisher::Hooks{.mayWrite = [this] { return leading() && !stopping_; },
                           .postEvent = [this](Events::Event event) { reconciler_.postEvent(std::move(event)); },
                           .onLeadersFiles = onLeadersFiles});
    }
    publisher_->publish(settings);
  }

  void stop(net::Task done) {
    stopping_ = true;
    onStopped_ = std::move(done);
    if (auto* doorkeeper = reconciler_.doorkeeper()) {
      ++stillStopping_;
      doorkeeper->stop([this] { partStopped(); });
    }
    if (bookkeeper_) {
      ++stillStopping_;
      bookkeeper_->stop([this] { partStopped(); });
    }
    awaitWrites(client_.loop().now() + longestGoodbye);
  }

  [[nodiscard]] std::string metrics() const {
    return metrics_.render(reconciler_, client_, leading(), options_.dryRun,
                           traffic_ ? std::optional(!traffic_->fails()) : std::nullopt);
  }

 private:
  friend class Controller;

  [[nodiscard]] bool leading() const { return !election_ || election_->leading(); }

  void synced(const plan::Planner& planner) {
    if (!options_.ledgerNamespace.empty() && !options_.dryRun && !stopping_) {
      bookkeeper_.emplace(client_, options_.ledgerNamespace, reconciler_.meter(), reconciler_.mirror().inventory(),
                          [this] { return leading(); });
    }
    if (options_.activityQuery)
      traffic_.emplace(client_.loop(), *options_.activityQuery, options_.mirror.namespacePollInterval, planner,
                       reconciler_);
    if (auto* doorkeeper = reconciler_.doorkeeper()) doorkeeper->takeCharge();
  }

  // The lease's reply may come after we have stopped waiting for it.
  void lastWordSaid() {
    if (!std::exchange(saidLastWord_, true)) partStopped();
  }

  void partStopped() {
    if (--stillStopping_ == 0) onStopped_();
  }

  void elect(kube::LeaseOptions lease) {
    lease.identity += fmt::format("_{:08x}", client_.loop().randomBelow(UINT32_MAX));
    log::info(fmt::format("standing by for Lease {}/{} as {}", lease.ns, lease.name, lease.identity));
    election_.emplace(client_, std::move(lease), [this] {
      if (!leading()) return log::warning("no longer leading; standing by");
      log::info("leading");
      reconciler_.meter().restartTotals(client_.loop().instant());
      reconciler_.reconsiderAll();
      if (publisher_) publisher_->reconcile();
      if (auto* doorkeeper = reconciler_.doorkeeper()) doorkeeper->takeCharge();
    });
  }

  void awaitWrites(net::TimePoint deadline) {
    if (reconciler_.busy() && client_.loop().now() < deadline)
      return goodbye_.after(net::Millis(10), [this, deadline] { awaitWrites(deadline); });
    const auto finishAfter = [this](net::Duration delay) { goodbye_.after(delay, [this] { lastWordSaid(); }); };
    finishAfter(election_ ? longestGoodbye : Seconds(0));
    if (election_) election_->resign([finishAfter] { finishAfter({}); });
  }

  kube::Client& client_;
  const Options options_;
  Metrics metrics_;
  net::Timer goodbye_;
  net::Task onStopped_;
  bool stopping_ = false;
  bool saidLastWord_ = false;
  unsigned stillStopping_ = 1;
  std::optional<kube::Election> election_;
  Reconciler reconciler_;
  std::optional<Traffic> traffic_;
  std::optional<Bookkeeper> bookkeeper_;
  std::optional<Publisher> publisher_;
};

Controller::Controller(kube::Client& client, workload::Kinds& kinds, const plan::Planner& planner, Options options)
    : impl_(std::make_unique<Impl>(client, kinds, planner, std::move(options))) {}
Controller::~Controller() = default;

void Controller::reconsiderAll() { impl_->reconciler_.reconsiderAll(); }
void Controller::reconsider(const workload::ObjectKey& unit) { impl_->reconciler_.reconsider(unit); }
void Controller::publish(const PublishedSettings& settings, const OnLeadersFiles& onLeadersFiles) {
  impl_->publish(settings, onLeadersFiles);
}
void Controller::setDoorkeeper(Doorkeeper* doorkeeper) { impl_->reconciler_.setDoorkeeper(doorkeeper); }

void Controller::noteVisit(const workload::ObjectKey& unit, std::string visitor) {
  mirror().observe().visits[unit] = {impl_->client_.loop().instant(), std::move(visitor)};
  impl_->reconciler_.reconsider(unit);  // First, since someone is waiting for it.
  impl_->reconciler_.reconsiderIn(unit.ns);
}

void Controller::noteServed(net::Duration waited) {
  impl_->metrics_.observeServed(std::chrono::duration<double>(waited).count());
}

void Controller::stop(net::Task done) { impl_->stop(std::move(done)); }
Mirror& Controller::mirror() { return impl_->reconciler_.mirror(); }
bool Controller::synced() const { return impl_->reconciler_.synced(); }
bool Controller::leading() const { return impl_->leading(); }
bool Controller::idle() const {
  return impl_->reconciler_.idle() && (!impl_->traffic_ || impl_->traffic_->hasAnswered());
}
bool Controller::anyWaiting() const { return impl_->reconciler_.anyWaiting(); }
bool Controller::anyFailure() const {
  return impl_->reconciler_.anyFailure() || (impl_->traffic_ && impl_->traffic_->fails());
}
std::uint64_t Controller::writes() const { return impl_->reconciler_.figures().writes; }
std::uint64_t Controller::stranded() const { return impl_->reconciler_.reporter().stranded(); }

std::string Controller::metrics() const { return impl_->metrics(); }

}  // namespace downscaler::controller
