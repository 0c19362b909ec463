// Keeps each Service's door and slice in step with the units behind it.
#include "downscaler/activator/activator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

#include "downscaler/support/log.hpp"
#include "sleepers.hpp"
#include "slice_writes.hpp"

namespace downscaler::activator {
namespace {

using net::Millis;
using workload::ObjectKey;

constexpr std::size_t mostWritesAtOnce = 8;
// Until every proxy has surely followed, a door keeps its ports, and joins what still comes.
constexpr Seconds longestStraggler{120};
// Within the 30 s that a pod gets by default.
constexpr Seconds longestWithdrawal{20};
constexpr Seconds usualProxyLag{2};
constexpr Seconds shortestRingInterval{5};

class Activator final : public controller::SleepHook {
 public:
  Activator(net::SystemLoop& loop, kube::Client& client, controller::Controller& controller,
            const plan::Planner& planner, Options options)
      : client_(client),
        controller_(controller),
        filters_(planner.resolver().config().filters),
        options_(std::move(options)),
        sleepers_(loop, controller.mirror().inventory(), planner),
        lobby_{.loop = loop,
               .options = options_,
               .ring = [this](const Name& name, const auto& visitor) { ring(name, visitor); },
               .pageOf = [this](const Name& name) { return pageOf(name); },
               .onServed = [this](net::Duration waited) { controller_.noteServed(waited); }},
        pump_(loop),
        shutdownTimer_(loop),
        directory_(client, filters_.namespaces,
                   {.onService = [this](const Name& name, const Service& service) { reconsiderBehind(name, service); },
                    .onChange = [this](const Name& name) { refresh(name); },
                    .onState = [this] { resync(); }}) {
    controller_.setSleepHook(this);
  }
  ~Activator() override { controller_.setSleepHook(nullptr); }

  bool consider(const workload::Unit& unit, plan::Decision& decision) override {
    const auto& ns = unit.key.ns;
    if (decision.trigger == plan::WakeTrigger::None && !sleepers_.anyIn(ns)) return true;
    const auto* earlier = sleepers_.find(unit.key);
    const auto earlierLabels = earlier != nullptr ? earlier->podLabels : Tags{};
    auto* sleeper = sleepers_.note(unit, decision);

    bool doorsAreReady = directory_.stateIn(ns) != Directory::State::Reading;
    forEachServiceIn(ns, [&](const Name& name, const Service& service) {
      const bool selects = unit.workload != nullptr && service.selects(unit.workload->podLabels);
      const auto* post = selects || service.selects(earlierLabels) ? refresh(name) : nullptr;
      if (!selects || sleeper == nullptr) return;
      if (auto notice = flawOf(name, service, post)) decision.warnings.push_back({std::move(*notice), unit.key});
      doorsAreReady = doorsAreReady && (post == nullptr || !post->wanted || post->settled);
    });
    if (sleeper == nullptr) return true;
    sleeper->heldBack = sleeper->emptied && !sleeper->wantsUp && !doorsAreReady && !decision.patches.empty();
    return !sleeper->heldBack;
  }

  void forget(const ObjectKey& unit) override {
    sleepers_.forget(unit);
    if (sleepers_.anyIn(unit.ns) || hasPostIn(unit.ns))
      forEachServiceIn(unit.ns, [this](const Name& name, const Service&) { refresh(name); });
  }

  void resync() override {
    controller_.reconsiderAll();
    for (const auto& entry : posts_) refresh(entry.first);
  }

  void stop(net::Task done) override {
    stopping_ = true;
    onStopped_ = std::move(done);
    const bool inThePath = stats().services > 0 || writesUnderWay_ > 0;
    for (const auto& entry : posts_) refresh(entry.first);
    awaitWithdrawal(lobby_.loop.now() + longestWithdrawal, inThePath);
  }

  [[nodiscard]] Stats stats() const override {
    auto stats = lobby_.stats;
    for (const auto& entry : posts_) stats.services += leadsToUs(entry.first) ? 1U : 0U;
    return stats;
  }

 private:
  /// A Service that leads to us, or should, or lately did.
  struct Post {
    Post(Lobby& lobby, const Name& name) : door(lobby, name), timer(lobby.loop) {}

    Door door;
    bool wanted = false;
    bool settled = false;  ///< Its slice is as wanted, or we have tried.
    bool queued = false;
    unsigned writes = 0;  ///< In quick succession, for the same end.
    net::TimePoint lastWrite;
    std::string failure;
    net::Handle request;
    net::Timer timer;  ///< For the next try, or for its end.
  };

  void forEachServiceIn(const Symbol& ns, const std::function<void(const Name&, const Service&)>& visit) const {
    const auto& all = directory_.services();
    for (auto entry = all.lower_bound({.ns = ns}); entry != all.end() && entry->first.ns == ns; ++entry)
      visit(entry->first, entry->second);
  }

  [[nodiscard]] bool hasPostIn(const Symbol& ns) const {
    const auto first = posts_.lower_bound({.ns = ns});
    return first != posts_.end() && first->first.ns == ns;
  }

  /// Null if there is none, or it is another instance's.
  [[nodiscard]] const Slice* ourSlice(const Name& name) const {
    const auto* slice = directory_.ownSlice(name);
    return slice != nullptr && slice->instance == options_.instance ? slice : nullptr;
  }

  [[nodiscard]] bool leadsToUs(const Name& name) const {
    const auto* slice = ourSlice(name);
    return slice != nullptr && std::ranges::count(slice->addresses, options_.address) > 0;
  }

  [[nodiscard]] bool canServe(const Service& service) const {
    return !service.headless && !service.ports.empty() &&
           (service.families.empty() || std::ranges::count(service.families, Symbol(options_.family())) > 0);
  }

  [[nodiscard]] std::optional<Notice> flawOf(const Name& name, const Service& service, const Post* post) const {
    const auto flaw = [&](std::string_view what, std::string fix) {
      return Notice{Code::UnservedService, fmt::format("its Service {} {}", name.name.view(), what), std::move(fix)};
    };
    if (service.headless)
      return flaw("is headless, so no request to it wakes anything", "call it through a Service with a cluster IP");
    if (!service.ports.empty() && !canServe(service))
      return flaw(fmt::format("has no {} address, so no request to it wakes anything", options_.family()),
                  "add that family to its ipFamilies");
    if (post != nullptr && post->wanted && !post->failure.empty())
      return flaw("cannot be led to the activator: " + post->failure, "until then, no request to it wakes anything");
    if (service.otherPorts.empty()) return std::nullopt;
    return flaw(fmt::format("has the ports {}, on which nothing wakes it", service.otherPorts.view()), "only TCP does");
  }

  void reconsiderBehind(const Name& name, const Service& service) {
    for (const auto* entry : sleepers_.behind(name, service)) controller_.reconsider(entry->first);
  }

  [[nodiscard]] Door::Outlook outlookOf(const Name& name, const Service& service) {
    Door::Outlook outlook;
    for (const auto* entry : sleepers_.behind(name, service)) {
      outlook.wantsUp = outlook.wantsUp || entry->second.wantsUp;
      if (outlook.trigger != plan::WakeTrigger::Request && entry->second.trigger != plan::WakeTrigger::None)
        outlook.trigger = entry->second.trigger;
    }
    for (const auto* slice : directory_.podSlices(name)) {
      for (const auto& [portName, number] : slice->ports) {
        for (const auto& address : slice->addresses) {
          const bool isUs = address == options_.address && number >= options_.firstPort && number <= options_.lastPort;
          if (slice->family == options_.family() && !isUs) outlook.pods[portName].emplace_back(address, number);
        }
      }
    }
    return outlook;
  }

  /// Null if the Service is none of our business.
  Post* refresh(const Name& name) {
    const auto* service = directory_.service(name);
    const auto* slice = ourSlice(name);
    const bool wanted = service != nullptr && !stopping_ && canServe(*service) &&
                        sleepers_.needDoor(name, *service, !directory_.podSlices(name).empty(), slice != nullptr);
    if (!wanted && slice == nullptr && !posts_.contains(name)) return nullptr;

    auto& post = posts_.try_emplace(name, lobby_, name).first->second;
    if (leadsToUs(name)) {
      for (const auto& [portName, number] : slice->ports) post.door.claim(portName, number);
    }
    service != nullptr ? post.door.update(outlookOf(name, *service)) : post.door.turnAwayAll();
    if (service == nullptr) post.door.update({});
    if (std::exchange(post.wanted, wanted) != wanted) {
      post.settled = false;
      post.writes = 0;
      post.failure.clear();
    }
    if (!std::exchange(post.queued, true)) queue_.push_back(name);
    if (!pump_.pending()) pump_.after({}, [this] { pump(); });
    return &post;
  }

  void pump() {
    // A slice at a time, as the controller does.
    for (int left = 256; left > 0 && !queue_.empty() && writesUnderWay_ < mostWritesAtOnce; --left) {
      const auto name = std::move(queue_.front());
      queue_.pop_front();
      auto& post = posts_.at(name);
      post.queued = false;
      if (post.request == nullptr) advance(name, post);
    }
    if (!queue_.empty() && writesUnderWay_ < mostWritesAtOnce) pump_.after({}, [this] { pump(); });
  }

  [[nodiscard]] bool mayWrite(const Name& name, const Post& post) const {
    if (stopping_) return leadsToUs(name);
    // Until all is decided, a slice that looks unwanted may not be.
    return controller_.leading() && directory_.stateIn(name.ns) == Directory::State::Read &&
           (post.wanted || controller_.synced());
  }

  void advance(const Name& name, Post& post) {
    const auto* present = ourSlice(name);
    if (!post.wanted && present == nullptr) return retire(name, post);
    post.timer.cancel();
    if (directory_.stateIn(name.ns) == Directory::State::Unreadable)
      return settle(name, post, "Services and EndpointSlices cannot be read");
    if (!mayWrite(name, post)) return;
    if (present == nullptr && directory_.ownSlice(name) != nullptr)
      return settle(name, post, "another instance's slice is in the way");

    std::optional<net::Request> write;
    try {
      write = nextWrite(
          name, present,
          post.wanted ? std::optional(sliceFor(name, *directory_.service(name), post.door, options_)) : std::nullopt);
    } catch (const std::runtime_error& error) {
      post.timer.after(Seconds(10), [this, name] { refresh(name); });
      // One that leads nowhere is worse than none.
      if (present != nullptr) send(name, post, *nextWrite(name, present, std::nullopt));
      return settle(name, post, error.what());
    }
    write ? send(name, post, std::move(*write)) : settle(name, post, "");
  }

  void send(const Name& name, Post& post, net::Request write) {
    // Whoever keeps undoing our write, as a second daemon with no election would, gets no fight.
    const auto now = lobby_.loop.now();
    if (now > post.lastWrite + Seconds(60)) post.writes = 0;
    const Millis pause = post.writes < 2 ? Millis(0) : std::min<Millis>(Millis(125) * (1U << post.writes), Seconds(16));
    if (now < post.lastWrite + pause) {
      post.timer.after(post.lastWrite + pause - now, [this, name] { refresh(name); });
      return settle(name, post, post.failure.empty() ? "something keeps changing its slice" : post.failure);
    }
    post.writes = std::min(post.writes + 1, 10U);
    post.lastWrite = now;

    ++writesUnderWay_;
    const bool deletes = write.method == "DELETE";
    post.request = client_.send(std::move(write), [this, name, &post, deletes](const net::Response& response) {
      written(name, post, deletes, response);
    });
  }

  void written(const Name& name, Post& post, bool deleted, const net::Response& response) {
    --writesUnderWay_;
    const auto request = std::move(post.request);
    if (deleted && (response.ok() || response.status == net::status::notFound)) {
      directory_.wrote(name, std::nullopt);
    } else if (const auto object = client_.bodyOf(response); object.isObject()) {
      directory_.wrote(name, Slice::of(object));
    } else if (post.writes >= 2) {
      if (!post.wanted && post.failure != response.describe())
        log::warning(fmt::format("cannot delete the slice of Service {}/{}, which still leads to the activator: {}",
                                 name.ns.view(), name.name.view(), response.describe()));
      settle(name, post, response.describe());
    }
    refresh(name);
  }

  /// The units behind it may go down now, since a missing door must not cost the night.
  void settle(const Name& name, Post& post, std::string failure) {
    const bool hasNews = failure != post.failure;
    post.failure = std::move(failure);
    const auto* service = directory_.service(name);
    if ((std::exchange(post.settled, true) && !hasNews) || service == nullptr) return;
    for (const auto* entry : sleepers_.behind(name, *service)) {
      if (hasNews || entry->second.heldBack) controller_.reconsider(entry->first);
    }
  }

  void retire(const Name& name, Post& post) {
    settle(name, post, "");
    post.timer.after(longestStraggler, [this, name] {
      const auto found = posts_.find(name);
      auto& it = found->second;
      it.door.hasGuests() || it.queued || it.request != nullptr ? void(refresh(name)) : void(posts_.erase(found));
    });
  }

  void ring(const Name& name, const std::function<std::string()>& visitor) {
    const auto* service = directory_.service(name);
    if (service == nullptr || stopping_ || !controller_.leading()) return;
    const auto now = lobby_.loop.now();
    bool wakes = false;
    for (auto* entry : sleepers_.behind(name, *service)) {
      auto& [key, sleeper] = *entry;
      const Seconds interval = sleeper.wantsUp ? shortestRingInterval : Seconds(1);
      if (sleeper.trigger == plan::WakeTrigger::None || (sleeper.rungAt && now < *sleeper.rungAt + interval)) continue;
      sleeper.rungAt = now;
      wakes = wakes || !sleeper.wantsUp;
      controller_.noteVisit(key, visitor());
    }
    if (wakes) ++lobby_.stats.wakesByNamespace[name.ns.str()];
  }

  Page pageOf(const Name& name) {
    const auto* service = directory_.service(name);
    return service != nullptr ? sleepers_.pageOf(name, *service, options_.timeout)
                              : Page{.service = name.name.str(), .ns = name.ns.str()};
  }

  void awaitWithdrawal(net::TimePoint deadline, bool wasInThePath) {
    const auto left = stats().services;
    if ((left > 0 || writesUnderWay_ > 0) && lobby_.loop.now() < deadline && !isRefused())
      return shutdownTimer_.after(Millis(50), [=, this] { awaitWithdrawal(deadline, wasInThePath); });
    if (left > 0) {
      log::warning(fmt::format("{} still lead here; unless another daemon takes over, run `downscaler restore`",
                               text::counted(left, "Service")));
    }
    shutdownTimer_.after(wasInThePath ? usualProxyLag : Seconds(0), [this] {
      for (auto& entry : posts_) entry.second.door.turnAwayAll();
      shutdownTimer_.after(Millis(lobby_.guests > 0 ? 100 : 0), onStopped_);
    });
  }

  /// Whether every slice that is left has failed to go.
  [[nodiscard]] bool isRefused() const {
    return writesUnderWay_ == 0 && std::ranges::all_of(posts_, [this](const auto& entry) {
             return !leadsToUs(entry.first) || entry.second.writes >= 4;
           });
  }

  kube::Client& client_;
  controller::Controller& controller_;
  const policy::Filters& filters_;
  const Options options_;
  Sleepers sleepers_;
  Lobby lobby_;
  std::map<Name, Post> posts_;
  std::deque<Name> queue_;
  std::size_t writesUnderWay_ = 0;
  bool stopping_ = false;
  net::Task onStopped_;
  net::Timer pump_;
  net::Timer shutdownTimer_;
  Directory directory_;
};

}  // namespace

std::unique_ptr<controller::SleepHook> start(net::SystemLoop& loop, kube::Client& client,
                                             controller::Controller& controller, const plan::Planner& planner,
                                             Options options) {
  try {
    const net::Listener trial(loop, options.address, 0, nullptr);
  } catch (const std::system_error& error) {
    throw std::runtime_error(fmt::format("cannot listen on --activator-address {}: {}; give this pod's own address",
                                         options.address, error.what()));
  }
  log::info(
      fmt::format("the activator answers on {}, ports {}-{}", options.address, options.firstPort, options.lastPort));
  return std::make_unique<Activator>(loop, client, controller, planner, std::move(options));
}

}  // namespace downscaler::activator
