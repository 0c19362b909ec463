#include "downscaler/controller/controller.hpp"

#include <fmt/core.h>

#include "downscaler/kube/lease.hpp"
#include "downscaler/support/log.hpp"
#include "ledger/ledger_writer.hpp"
#include "metrics.hpp"
#include "settings/publisher.hpp"
#include "signals/activity_poller.hpp"
#include "signals/node_watcher.hpp"

namespace downscaler::controller {
namespace {

// A write is atomic, so waiting for its reply serves only the log, and the undoing of what admission altered.
constexpr Seconds longestShutdown{2};

}  // namespace

class Controller::Impl {
 public:
  Impl(kube::Client& client, workload::Kinds& kinds, const plan::Planner& planner, Options options)
      : client_(client),
        options_(std::move(options)),
        shutdownTimer_(client.loop()),
        republishing_(client.loop()),
        reconciler_(client, kinds, planner, options_,
                    {.mayWrite = [this] { return leading() && !stopping_; },
                     .leads = [this] { return leading(); },
                     .onLateness = [this](double seconds) { metrics_.observeLateness(seconds); },
                     .onSynced = [this, &planner] { synced(planner); }}) {
    reconciler_.mornings().listen({.onReady = [this](Seconds length) { metrics_.observeMorning(length); },
                                   .onRecorded =
                                       [this] {
                                         if (ledgerWriter_) ledgerWriter_->writeSoon();
                                       },
                                   .onLearnt = [this] { publishWhatIsLearntSoon(); }});
    if (NodeWatcher::isNeeded(options_, kinds, planner.resolver().config().filters))
      nodeWatcher_.emplace(client, options_, reconciler_, [this] { publishWhatIsLearntSoon(); });
    // A dry run must not keep the real daemon from leading, and writes no Lease either.
    if (options_.lease && !options_.dryRun) elect(*options_.lease);
  }

  void publish(PublishedSettings settings, const OnLeadersFiles& onLeadersFiles) {
    metrics_.observeFiles(settings);
    if (options_.dryRun) return;
    if (!publisher_) {
      publisher_.emplace(
          client_, options_.mirror.controlNamespace, options_.ownPod,
          Publisher::Hooks{.mayWrite = [this] { return leading() && !stopping_; },
                           .postEvent = [this](Events::Event event) { reconciler_.postEvent(std::move(event)); },
                           .onLeadersFiles = onLeadersFiles});
    }
    const auto& learnt = reconciler_.mirror().inventory().observations();
    settings.wakeAhead = learnt.wakeAhead;
    settings.nodeGroups = learnt.ownNodeGroups;
    publisher_->publish(std::move(settings));
  }

  void stop(net::Task done) {
    stopping_ = true;
    onStopped_ = std::move(done);
    reconciler_.hurry();
    if (auto* sleepHook = reconciler_.sleepHook()) {
      ++stillStopping_;
      sleepHook->stop([this] { partStopped(); });
    }
    if (ledgerWriter_) {
      ++stillStopping_;
      ledgerWriter_->stop([this] { partStopped(); });
    }
    awaitWrites(client_.loop().now() + longestShutdown);
  }

  [[nodiscard]] std::string metrics() const {
    return metrics_.render(reconciler_, client_, leading(), options_.dryRun,
                           activityPoller_ ? std::optional(!activityPoller_->fails()) : std::nullopt);
  }

 private:
  friend class Controller;

  [[nodiscard]] bool leading() const { return !election_ || election_->leading(); }

  // The values of a whole morning come one by one, and each change has every portal read the cluster again.
  void publishWhatIsLearntSoon() {
    if (!publisher_ || republishing_.pending()) return;
    republishing_.after(std::max<net::Duration>(nextRepublishing_ - client_.loop().now(), Seconds(1)), [this] {
      nextRepublishing_ = client_.loop().now() + std::chrono::minutes(5);
      publish(publisher_->settings(), nullptr);
    });
  }

  void synced(const plan::Planner& planner) {
    if (!options_.ledgerNamespace.empty() && !options_.dryRun && !stopping_) {
      ledgerWriter_.emplace(client_, options_, reconciler_.meter(), reconciler_.mornings(),
                            [this] { return leading(); });
    }
    if (options_.activityQuery)
      activityPoller_.emplace(client_.loop(), *options_.activityQuery, options_.mirror.namespacePollInterval, planner,
                              reconciler_);
    if (auto* sleepHook = reconciler_.sleepHook()) sleepHook->resync();
  }

  // The lease's reply may come after we have stopped waiting for it.
  void writesEnded() {
    if (writesEnded_) return;
    writesEnded_ = true;
    partStopped();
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
      reconciler_.meter().restartTotals();
      reconciler_.mornings().readLedgers();
      reconciler_.beganToLead();
      if (publisher_) publisher_->reconcile();
      if (auto* sleepHook = reconciler_.sleepHook()) sleepHook->resync();
    });
  }

  void awaitWrites(net::TimePoint deadline) {
    if (reconciler_.busy() && client_.loop().now() < deadline)
      return shutdownTimer_.after(net::Millis(10), [this, deadline] { awaitWrites(deadline); });
    const auto finishAfter = [this](net::Duration delay) { shutdownTimer_.after(delay, [this] { writesEnded(); }); };
    finishAfter(election_ ? longestShutdown : Seconds(0));
    if (election_) election_->resign([finishAfter] { finishAfter({}); });
  }

  kube::Client& client_;
  const Options options_;
  Metrics metrics_;
  net::Timer shutdownTimer_;
  net::Timer republishing_;
  net::TimePoint nextRepublishing_;
  net::Task onStopped_;
  bool stopping_ = false;
  bool writesEnded_ = false;
  unsigned stillStopping_ = 1;
  std::optional<kube::Election> election_;
  Reconciler reconciler_;
  std::optional<NodeWatcher> nodeWatcher_;
  std::optional<ActivityPoller> activityPoller_;
  std::optional<LedgerWriter> ledgerWriter_;
  std::optional<Publisher> publisher_;
};

Controller::Controller(kube::Client& client, workload::Kinds& kinds, const plan::Planner& planner, Options options)
    : impl_(std::make_unique<Impl>(client, kinds, planner, std::move(options))) {}
Controller::~Controller() = default;

void Controller::reconsiderAll() {
  mirror().readWhatRulesNeed();
  impl_->reconciler_.reconsiderAll();
}
void Controller::reconsider(const workload::ObjectKey& unit) { impl_->reconciler_.reconsider(unit); }
void Controller::publish(const PublishedSettings& settings, const OnLeadersFiles& onLeadersFiles) {
  impl_->publish(settings, onLeadersFiles);
}
void Controller::setSleepHook(SleepHook* sleepHook) { impl_->reconciler_.setSleepHook(sleepHook); }

void Controller::noteVisit(const workload::ObjectKey& unit, std::string visitor) {
  impl_->reconciler_.noteVisit(unit, std::move(visitor));
}

void Controller::noteWake(const Symbol& ns) { impl_->reconciler_.reporter().countWake(ns); }

void Controller::noteServed(net::Duration waited) {
  impl_->metrics_.observeServed(std::chrono::duration<double>(waited).count());
}

void Controller::stop(net::Task done) { impl_->stop(std::move(done)); }
Mirror& Controller::mirror() { return impl_->reconciler_.mirror(); }
const plan::Intent* Controller::intentOf(const workload::ObjectKey& unit) const {
  const auto& units = impl_->reconciler_.units();
  const auto found = units.find(unit);
  return found != units.end() ? &found->second.intent : nullptr;
}
bool Controller::synced() const { return impl_->reconciler_.synced(); }
bool Controller::leading() const { return impl_->leading(); }
bool Controller::idle() const {
  return impl_->reconciler_.idle() && (!impl_->nodeWatcher_ || impl_->nodeWatcher_->hasAnswered()) &&
         (!impl_->activityPoller_ || impl_->activityPoller_->hasAnswered());
}
bool Controller::anyWaiting() const { return impl_->reconciler_.anyWaiting(); }
bool Controller::anyFailure() const {
  return impl_->reconciler_.anyFailure() || (impl_->activityPoller_ && impl_->activityPoller_->fails());
}
std::uint64_t Controller::writes() const { return impl_->reconciler_.stats().writes; }
const std::map<Symbol, std::uint64_t>& Controller::stranded() const { return impl_->reconciler_.reporter().stranded(); }

std::string Controller::metrics() const { return impl_->metrics(); }

}  // namespace downscaler::controller
