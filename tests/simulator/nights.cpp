#include "nights.hpp"

#include <fmt/core.h>

#include "accountant.hpp"
#include "episodes.hpp"
#include "office.hpp"
#include "people.hpp"
#include "status_judge.hpp"
#include "storm.hpp"
#include "visits.hpp"
#include "week.hpp"

namespace downscaler::simulator {
namespace {

namespace chrono = std::chrono;

constexpr Seconds lead{10};  // A storm begins this long before its edge.
constexpr Seconds stormLength{30};
constexpr Seconds longestBackOff{30};
constexpr int nightsInAWorld = 4;

// Everything must be right and quiet within these, which are shorter than `wakeAfterTimeout`. After a storm, a
// watch that has gone silent takes up to 130 s to be noticed.
constexpr Seconds boundWhenCalm{100};
constexpr Seconds boundAfterAStorm{270};
constexpr Seconds boundForAPlainWrite{5};
// Of the order of decision, for each unit and daemon, from one time that all is right to the next.
constexpr std::uint64_t budgetOfEvaluations = 300;

/// The first days of half the worlds have a change of Berlin's clocks.
chrono::sys_days firstDayOf(std::uint64_t seed) {
  const chrono::sys_days spring = chrono::year(2027) / 3 / 26;
  const chrono::sys_days autumn = chrono::year(2027) / 10 / 29;
  return (seed % 2 == 0 ? spring : autumn) + chrono::days(seed % 4 < 2 ? 0 : seed % 300);
}

class Nights {
 public:
  Nights(std::uint64_t seed, bool withStory, Outcome& outcome)
      : day_(firstDayOf(seed)), simulation_(seed, berlinTime(day_, 15)), outcome_(outcome) {
    if (withStory) simulation_.keepStory();
    world_ = createWorld(simulation_);
    simulation_.store.compact();  // No list is so stale that it shows the world half made.
    for (std::size_t index = 0; index < world_.units.size(); ++index) indexByName_[world_.units[index].name] = index;
    simulation_.server.onOurPatch = [this](const Stored& before, const Stored& after, bool altered) {
      patched(before, after, altered);
    };
    // A lease that is renewed all night would cost more than all the rest.
    const auto& options = simulation_.flags.options;
    skipsQuietHours_ = options.ledgerNamespace.empty() && (options.lease || !chance_.oneIn(40));
  }
  Nights(const Nights&) = delete;
  Nights& operator=(const Nights&) = delete;
  ~Nights() { outcome_.story = std::move(simulation_.story); }

  void live() {
    startAll();
    chance_.runFor(Seconds(5));
    watches_ = simulation_.network.healthyWatches();
    settle();
    for (int night = 0; night < nightsInAWorld; ++night) {
      if (chance_.oneIn(10)) overrideHours(berlinTime(day_, 16), false);
      if (const auto start = berlinTime(day_, 18); chance_.oneIn(12))
        liveThrough(episodeByDay(simulation_, world_, start), start);
      evening();
      if (const auto start = day_ + chrono::hours(22); chance_.oneIn(3))
        liveThrough(episodeAtNight(simulation_, world_, start), start);
      day_ += chrono::days(1);
      if (chance_.oneIn(2)) smallHours();
      if (!world_.forcedUp && chance_.oneIn(10)) overrideHours(day_ + chrono::hours(2), true);
      if (!world_.forcedUp && chance_.oneIn(8)) nightVisitors();
      if (!world_.forcedUp && chance_.oneIn(12)) restartAfterEdits();
      dawn();
      if (chance_.oneIn(4)) {
        weather(berlinTime(day_, 12), chooseWeather());
        weather(berlinTime(day_, 13), chooseWeather());
      }
      outcome_.unitNights += world_.units.size();
    }
    if (!simulation_.flags.options.ledgerNamespace.empty()) audit();
  }

 private:
  struct Weather {
    bool calm = false;
    bool attended = true;
  };

  /// In a storm a daemon sees a change some minutes late, and a kill or a restored etcd loses some more.
  void audit() {
    chance_.runFor(chrono::minutes(16));
    const auto booked = accountant_.booked();
    const auto truth = accountant_.coreSeconds();
    if (booked > truth * 1.01 || booked < truth * 0.9)
      throw Violation("", fmt::format("the ledger has {:.0f} core-seconds, but {:.0f} were asleep", booked, truth));
  }

  Weather chooseWeather() {
    const bool calm = chance_.oneIn(3);
    return {.calm = calm, .attended = calm || chance_.oneIn(2)};
  }

  Unit& unitOf(const Stored& stored) {
    const auto name = stored.object.text("metadata|name");
    return world_.units.at(indexByName_.at(std::string(name.substr(name.find('u'), 4))));
  }

  void patched(const Stored& before, const Stored& after, bool altered) {
    ++outcome_.patches;
    lastPatch_ = chance_.now();
    auto& unit = unitOf(after);
    if (settled_) throw Violation(unit.name, after.id + " was written when there was nothing to do");
    if (storm_) storm_->notePatch();
    statusJudge_.patched(unit, before, after);
    judgeLeadership(simulation_);
    judgeTiming(world_, unit, before, after, chrono::floor<Seconds>(chance_.trueTime()));
    unit.leftUp = unit.leftUp || (altered && dropsState_);
    if (!altered && !unit.leftUp) judgePatch(unit, before, after);
    if (calm_ && !dropsState_) judgeWakingSize(unit, before, after);
    const auto scaled = [&](std::string_view path) { return before.object.get(path) != after.object.get(path); };
    if (std::ranges::any_of(std::array{field::replicas, field::min, field::max, field::suspend, field::floor,
                                       field::ceiling, field::pause},
                            scaled))
      ++scalings_;
    // Undoing a night that admission spoilt waits for nothing.
    if (calm_ && !dropsState_) judgeOrder(simulation_, world_, unit, before, after);
  }

  void evening() {
    quietUntil(berlinTime(day_, 19));
    settled_ = false;
    people_.workByDay();
    settle();
    if (chance_.oneIn(12)) idleSpell();
    const auto overtime = chance_.oneIn(6) ? std::optional(lateJob(simulation_, world_)) : std::nullopt;
    if (overtime) {
      overtime->arrange();
      simulation_.store.compact();  // Overtime never wakes, so it cannot make up for a list that lacks the Job.
      expect(*overtime);
    }
    const auto chosen = chooseWeather();
    weather(berlinTime(day_, 20), chosen, [&] {
      chance_.spawn(chosen.calm ? lead : Seconds(0), [this] { people_.actAtDusk(stormLength / 2); });
      dropsState_ = chance_.oneIn(6);
      if (dropsState_) admit(chosen.attended, [](const Stored&, Object& object) { dropSavedState(object); });
    });
    if (overtime) {
      awaitTheEndOf(*overtime, berlinTime(day_, 20));
    } else if (chance_.oneIn(12)) {
      setTheClockBack();
    }
  }

  void expect(const Episode& episode) {
    for (auto* unit : episode.units) unit->keptUp = episode.up;
  }

  void liveThrough(const Episode& episode, Instant start) {
    if (!episode.up) world_.mayBeDownUntil = start + episodeLength + chrono::minutes(6);
    // Nobody can say what the chain should do under a unit that admission has left up.
    const auto isLeftUp = [](const Unit& unit) { return unit.ns == "team" && unit.leftUp; };
    if (std::ranges::any_of(world_.units, isLeftUp)) return;
    if (episode.isPlanned) {
      quietUntil(start - chrono::minutes(15));
      simulation_.tell(fmt::format("== {} is arranged", episode.what));
      settled_ = false;
      calm_ = true;
      episode.arrange();
      for (auto* unit : episode.units) planFor(*unit, episode.up, start);
      settle();
    }
    quietUntil(start - (episode.isPlanned ? lead : Seconds(0)));
    expect(episode);
    inAStorm(episode.what, episode.isPlanned ? [] {} : episode.arrange);
    settle();
    awaitTheEndOf(episode, start);
  }

  /// What the daemon has to note on the unit as its next waking.
  void planFor(Unit& unit, bool up, Instant start) {
    if (!up) {
      unit.sleepsUntil = start + episodeLength;
      return;
    }
    for (auto* link = &unit;; --link) {
      link->wakesAt = start;
      if (!link->waits()) return;
    }
  }

  void awaitTheEndOf(const Episode& episode, Instant start) {
    awaitItsEnd(start, episode.what + " has ended", episode.endsByItself ? [] {} : episode.clearAway);
    settled_ = false;
    episode.clearAway();
    settle();
  }

  void smallHours() {
    const auto chosen = chooseWeather();
    weather(day_ + chrono::minutes(55), chosen, [&] {
      if (!chance_.oneIn(10)) return people_.actAtNight(stormLength / 2, chosen.attended, chosen.calm);
      world_.forcedUp = true;
      if (world_.hasPolicy) return simulation_.setPolicy(policyFile(world_, true));
      simulation_.apply("pods/shop/batch", R"({"metadata":{"annotations":{"downscaler/force-uptime":"true"}}})");
    });
  }

  /// Does something in a storm that ends no daemon, since a visit is lost with the one that saw it.
  void inAStorm(std::string_view what, const net::Task& act) {
    simulation_.tell(fmt::format("== {}", what));
    settled_ = calm_ = false;
    storm_.emplace(simulation_, world_.instances, stormLength, true);
    act();
    chance_.runFor(stormLength);
    storm_.reset();
    simulation_.tell("== the faults stop");
  }

  void followTheClock() {
    for (auto& unit : world_.units) unit.keptUp.reset();
    world_.shopIsIdle = false;
  }

  /// Lives through the last minutes of something that ends by itself half an hour after `start`.
  void awaitItsEnd(Instant start, std::string_view what, const net::Task& end = [] {}) {
    quietUntil(start + chrono::minutes(25));
    followTheClock();
    settled_ = false;
    chance_.skipTo(start + chrono::minutes(45));
    inAStorm(what, end);
    settle();
  }

  /// Someone runs `wake` or `sleep` for half an hour.
  void overrideHours(Instant start, bool up) {
    quietUntil(start);
    if (!up) world_.mayBeDownUntil = start + chrono::minutes(36);
    std::vector<Id> places;
    inAStorm(up ? "someone runs wake" : "someone runs sleep",
             [&] { places = people_.overrideHours(up, start + chrono::minutes(30)); });
    settle();
    awaitItsEnd(start, "the override has ended");
    if (chance_.oneIn(2)) return;
    settled_ = false;  // With other settings, a unit that has stood down tries again.
    for (const auto& id : places) annotate(simulation_, id, up ? "wake-until" : "sleep-until", std::nullopt);
    settle();
  }

  /// Back across the start of downtime, and forward again. Nothing else happens that would have the daemons look.
  void setTheClockBack() {
    const auto evening = berlinTime(day_, 20) + chrono::minutes(30);
    quietUntil(evening);
    for (const Seconds skew : {Seconds(-3600), Seconds(0)}) {
      simulation_.tell(fmt::format("== the clock is {} s off", skew.count()));
      settled_ = false;
      calm_ = true;
      chance_.setSkew(skew);
      world_.clockError = Seconds(3600);
      judgedAt_ = evening + skew;
      world_.mayBeDownUntil = evening + chrono::minutes(10);
      settle();
    }
  }

  /// A new daemon must not take an edit for a deploy.
  void restartAfterEdits() {
    quietUntil(day_ + chrono::hours(4));
    simulation_.tell("== some are edited, and the daemons start again");
    settled_ = false;
    calm_ = true;
    killAll();
    const auto edited = people_.editWithoutDeploying();
    startAll();
    chance_.runFor(Seconds(20));
    settle();
    for (const auto& id : edited) annotate(simulation_, id, "wake-on-deploy", std::nullopt);
  }

  /// Requests and deploys wake some units for half an hour.
  void nightVisitors() {
    const Instant visit = day_ + chrono::hours(3);
    quietUntil(visit);
    std::vector<Unit*> visited;
    inAStorm("visitors come", [&] { visited = people_.visitAtNight(); });
    for (const auto* unit : visited) people_.visit(*unit);
    settle();
    awaitItsEnd(visit, "the visits have ended");
    for (const auto* unit : visited) annotate(simulation_, unit->id(), "wake-on-deploy", std::nullopt);
  }

  /// One namespace falls idle by day, and then shows a sign of life.
  void idleSpell() {
    const Id shop = "namespaces//shop";
    annotate(simulation_, shop, "last-active", formatTimestamp(berlinTime(day_, 19)));
    quietUntil(berlinTime(day_, 19) + chrono::minutes(20));
    world_.mayBeDownUntil = berlinTime(day_, 20);
    inAStorm("a namespace is idle", [&] { annotate(simulation_, shop, "idle-after", "15m"); });
    world_.shopIsIdle = true;
    for (auto& unit : world_.units) {
      if (unit.ns == "shop") unit.keptUp = false;
    }
    settle();
    inAStorm("it shows a sign of life", [&] {
      annotate(simulation_, shop, "last-active", formatTimestamp(chrono::floor<Seconds>(chance_.trueTime())));
    });
    followTheClock();
    settle();
    settled_ = false;
    annotate(simulation_, shop, "idle-after", std::nullopt);
    settle();
  }

  void dawn() {
    const auto chosen = chooseWeather();
    weather(berlinTime(day_, 8), chosen, [&] {
      if (chance_.oneIn(6)) {
        admit(chosen.attended, [](const Stored& before, Object& object) {
          if (before.object.number(field::replicas) == 0) object.set(field::replicas, "0", {Symbol("downscaler")});
        });
      } else if (!world_.forcedUp && chosen.calm && chance_.oneIn(4)) {
        killAll();
        chance_.oneIn(2) ? people_.actUnseen() : people_.loseStateUnseen();
      }
    });
    if (!std::exchange(world_.forcedUp, false)) return;
    settled_ = false;
    if (world_.hasPolicy) {
      simulation_.setPolicy(policyFile(world_, false));
    } else {
      simulation_.store.erase("pods/shop/batch");
    }
    settle();
  }

  /// For one unit in eight, until the storm is over. Where a daemon may be killed, only the status can keep a size.
  void admit(bool attended, std::function<void(const Stored&, Object&)> webhook) {
    simulation_.tell("a webhook is installed");
    simulation_.server.admit = [this, attended, webhook = std::move(webhook), share = chance_.randomBelow(8)](
                                   const Stored& before, Object& object) {
      const auto& unit = unitOf(before);
      // Of two daemons with no election, the one that has not seen the loss drops the copy.
      const bool hasOneWriter = world_.instances == 1 || simulation_.flags.options.lease;
      const bool isSafe = attended || (hasOneWriter && hasCopyOfSize(simulation_, unit, before.id));
      if (indexByName_.at(unit.name) % 8 == share && isSafe) webhook(before, object);
    };
  }

  /// What has happened there until the storm is over may then be missing from the history.
  void spoilAStatus() {
    spoilt_ = std::array{"shop", "lab", "team"}.at(chance_.randomBelow(3));
    chance_.spawn(chance_.upTo(stormLength), [this, ns = spoilt_] { people_.spoilStatus(ns); });
  }

  /// Runs up to an edge, through whatever happens around it, and on until all has settled.
  void weather(Instant edge, Weather chosen, const net::Task& begin = [] {}) {
    const bool changesHours = edge.time_since_epoch() % chrono::hours(1) == Seconds(0);
    quietUntil(edge - lead);
    if (changesHours && !world_.forcedUp && chance_.oneIn(12)) return pauseAcross(edge);
    const auto snapshot = simulation_.store.snapshot();
    const auto intent = world_;
    simulation_.tell(chosen.calm ? "== a calm spell begins" : "== a storm begins");
    settled_ = false;
    calm_ = chosen.calm;
    if (!chosen.calm) storm_.emplace(simulation_, world_.instances, stormLength, chosen.attended);
    if (chance_.oneIn(40)) chance_.spawn(lead - Seconds(1), [this] { people_.churn(Seconds(3)); });
    begin();
    if (chosen.attended && simulation_.daemon() != nullptr && chance_.oneIn(6)) spoilAStatus();
    if (chosen.calm && changesHours && spoilt_.empty() && !simulation_.server.admit && chance_.oneIn(8)) {
      restartDuringTheWave();
    } else if (chosen.calm && changesHours && simulation_.daemon() != nullptr) {
      chance_.runFor(lead - Millis(1));
      requireRight("before its time");
      requirePromptWrites(edge);
    }
    chance_.runFor(edge - lead + stormLength - chance_.trueTime());
    storm_.reset();
    simulation_.server.admit = nullptr;
    if (!chosen.attended) statusJudge_.forget();
    if (!spoilt_.empty()) statusJudge_.forget(std::exchange(spoilt_, ""));
    judgedAt_ = edge;
    simulation_.tell("== the faults stop");
    startAll();
    // A unit that may stay up looks right, though a write that admission ignored is still to be tried again.
    if (std::exchange(dropsState_, false)) chance_.runFor(longestBackOff);
    settle();
    if (chance_.oneIn(25)) restoreEtcd(snapshot, intent);
  }

  /// The next daemon has to add to the history what this one had no time for.
  void restartDuringTheWave() {
    chance_.spawn(lead + chance_.upTo(Millis(400)), [this] {
      killAll();
      startAll();
    });
  }

  /// With no fault and no rate limit, a workload that waits for nothing changes at once.
  void requirePromptWrites(Instant edge) {
    const auto& flags = simulation_.flags;
    if (flags.options.wakeRate > 0 || flags.client.qps > 0 || simulation_.server.admit) return;
    chance_.runFor(boundForAPlainWrite);
    const auto isPlain = [](const Unit& unit) {
      return (unit.trait == Unit::Trait::None || unit.trait == Unit::Trait::Periods) && !unit.hpa && !unit.load &&
             !unit.excluded;
    };
    if (const auto wrong = firstWrong(simulation_, world_, edge, isPlain))
      throw Violation(wrong->unitName(),
                      fmt::format("{} after its time: {}", formatDuration(boundForAPlainWrite), wrong->what()));
  }

  /// Nothing is scaled at the edge, whatever goes wrong, and everything once the pause has ended.
  void pauseAcross(Instant edge) {
    const std::vector<Id> places = chance_.oneIn(2)
                                       ? std::vector<Id>{"configmaps/downscaler/downscaler-control"}
                                       : std::vector<Id>{"namespaces//shop", "namespaces//lab", "namespaces//team"};
    const bool endsByItself = chance_.oneIn(2);
    simulation_.tell("== a pause begins");
    settled_ = calm_ = false;
    const auto until = endsByItself ? formatTimestamp(edge + Seconds(90)) : "forever";
    const bool byHand = !world_.hasPolicy && chance_.oneIn(2);
    const auto* key = byHand ? "paused-until" : "pause";
    const auto value =
        byHand ? until : fmt::format(R"({{"from":"{}","until":"{}"}})", formatTimestamp(edge - lead), until);
    for (const auto& id : places) annotate(simulation_, id, key, value);
    chance_.runFor(Seconds(5));
    const auto scalings = scalings_;
    chance_.spawn(chance_.upTo(stormLength), [this] { simulation_.network.cut(); });
    chance_.spawn(chance_.upTo(stormLength), [this] {
      simulation_.kill();
      simulation_.start();
    });
    chance_.runFor(edge + Seconds(89) - chance_.trueTime());
    if (scalings_ != scalings) throw Violation("", "something was scaled during a pause");
    chance_.runFor(endsByItself ? Seconds(10) : Seconds(0));
    for (const auto& id : places) annotate(simulation_, id, key, std::nullopt);
    judgedAt_ = edge;
    settle();
  }

  void restoreEtcd(const Store::Snapshot& snapshot, World intent) {
    settled_ = calm_ = false;
    const bool forcedByRule = world_.hasPolicy && world_.forcedUp;
    for (std::size_t index = 0; index < intent.units.size(); ++index) {
      auto& unit = intent.units[index];
      // The daemon may act on the pod before it learns that it is gone, and then no period is left to undo that.
      unit.leftUp = world_.units[index].leftUp || (world_.forcedUp && unit.trait == Unit::Trait::Periods);
      unit.disturbed = unit.disturbed || world_.units[index].disturbed;
      simulation_.neighbours.setLoad(unit.id(), unit.load);
    }
    // An episode that is planned points at the units, so they keep their places.
    std::ranges::copy(intent.units, world_.units.begin());
    intent.units.swap(world_.units);
    world_ = std::move(intent);
    world_.forcedUp = world_.forcedUp || forcedByRule;  // The policy file is not in etcd.
    simulation_.restoreEtcd(snapshot, Seconds(10) + chance_.upTo(Seconds(30)),
                            chance_.oneIn(2) ? 0 : chance_.randomBelow(2000));
    accountant_.recount();
    statusJudge_.forget();
    settle();
  }

  void startAll() {
    for (std::size_t instance = 0; instance < world_.instances; ++instance) simulation_.start(instance);
  }

  void killAll() {
    for (std::size_t instance = 0; instance < world_.instances; ++instance) simulation_.kill(instance);
  }

  void settle() {
    constexpr Seconds step{5};
    // Longer than a late request is on its way.
    const Seconds quiet(calm_ ? 5 : 25);
    const auto began = chance_.now();
    std::optional<net::TimePoint> rightSince;
    for (;; chance_.runFor(step)) {
      judgeLeadership(simulation_);
      auto wrong = firstWrong(simulation_, world_, judgedAt_);
      rightSince = wrong ? std::nullopt : std::optional(rightSince.value_or(chance_.now()));
      const bool still = chance_.now() >= std::max(began, lastPatch_) + quiet && simulation_.neighbours.idle() &&
                         hasLeader() && !anyDaemonWaits();
      // A leader that is killed or cut off may take the entries of its last moments with it.
      if (simulation_.ends.abrupt > 0 || (!calm_ && simulation_.ends.asked > 0)) statusJudge_.forget();
      statusJudge_.forgetUnanswered();
      if (!wrong && still) wrong = statusJudge_.firstWrong(judgedAt_);
      if (!wrong && still && simulation_.network.healthyWatches() == watches_) break;
      if (chance_.now() < began + timeToSettle(began)) continue;
      throw Violation(wrong.value_or(
          Violation("", still ? "the daemons do not watch everything again" : "the writes do not cease")));
    }
    outcome_.longestSettling = std::max(outcome_.longestSettling, *rightSince - began);
    if (simulation_.scalingsLogged > scalings_) throw Violation("", "the log tells of a scaling that did not happen");
    simulation_.ends = {};
    simulation_.unanswered.clear();
    statusJudge_.judgeTruth();
    judgeWork();
    settled_ = true;
    simulation_.tell("== all is right");
  }

  /// Computing takes no virtual time, so what would block a real loop shows only here.
  void judgeWork() {
    const auto spent = simulation_.evaluations() - std::exchange(evaluationsJudged_, simulation_.evaluations());
    const auto each = spent / (world_.units.size() * world_.instances);
    outcome_.mostEvaluations = std::max(outcome_.mostEvaluations, each);
    if (each > budgetOfEvaluations) throw Violation("", fmt::format("a daemon has evaluated each unit {} times", each));
  }

  [[nodiscard]] Seconds timeToSettle(net::TimePoint began) const {
    const auto holdsUpItsDatabase = [](const Unit& unit) { return unit.waits() && unit.leftUp; };
    const auto wait = std::ranges::any_of(world_.units, holdsUpItsDatabase) ? wakeAfterTimeout : Seconds(0);
    // Without the right to read definitions, KEDA's is looked for only every five minutes.
    const auto refusedAt = simulation_.definitionsRefusedAt;
    const bool mayMissKeda = refusedAt && began < *refusedAt + 3 * stormLength;
    return wait + Seconds(mayMissKeda ? 300 : 0) + (calm_ ? boundWhenCalm : boundAfterAStorm);
  }

  [[nodiscard]] bool hasLeader() const {
    return simulation_.daemon(0)->controller->leading() ||
           (world_.instances > 1 && simulation_.daemon(1)->controller->leading());
  }

  /// A unit that may be left up is right at either size, so only this shows that it has yet to go down.
  [[nodiscard]] bool anyDaemonWaits() const {
    return std::ranges::any_of(std::views::iota(std::size_t{0}, world_.instances), [this](std::size_t instance) {
      const auto& controller = *simulation_.daemon(instance)->controller;
      return controller.leading() && controller.anyWaiting();
    });
  }

  void requireRight(std::string_view when) const {
    if (const auto wrong = firstWrong(simulation_, world_, judgedAt_))
      throw Violation(wrong->unitName(), fmt::format("{}: {}", when, wrong->what()));
  }

  void quietUntil(Instant time) {
    // A peak that is not skipped over has to be lived through.
    if (const auto noon = berlinTime(day_, 12); !skipsQuietHours_ && chance_.trueTime() < noon - lead && time > noon) {
      weather(noon, {.calm = true});
      weather(berlinTime(day_, 13), {.calm = true});
    }
    if (skipsQuietHours_) chance_.skipTo(time - Seconds(6));
    chance_.runFor(time - chance_.trueTime());
    requireRight("after a quiet spell");
  }

  chrono::sys_days day_;
  Simulation simulation_;
  VirtualLoop& chance_ = simulation_.loop;
  Outcome& outcome_;
  World world_;
  People people_{simulation_, world_};
  Accountant accountant_{simulation_};
  StatusJudge statusJudge_{simulation_, world_};
  std::map<std::string, std::size_t> indexByName_;
  std::optional<Storm> storm_;
  Instant judgedAt_ = berlinTime(day_, 15);  // The latest edge that the units must have followed.
  bool skipsQuietHours_ = true;
  bool calm_ = true;
  bool settled_ = false;
  bool dropsState_ = false;
  std::string spoilt_;  // The namespace whose status a team spoils in this storm.
  std::size_t watches_ = 0;
  std::uint64_t scalings_ = 0;
  std::uint64_t evaluationsJudged_ = 0;
  net::TimePoint lastPatch_;
};

}  // namespace

Outcome liveThrough(std::uint64_t seed, bool withStory) {
  Outcome outcome;
  try {
    if (seed % 25 == 7) {
      liveThroughACalmWeek(seed, firstDayOf(seed), withStory, outcome);
    } else if (seed % 25 == 12) {
      liveThroughOffice({.seed = seed, .teams = 10, .weeks = 1, .restarts = true}, withStory, outcome);
    } else if (seed % 5 == 4) {
      liveThroughVisits(seed, firstDayOf(seed), withStory, outcome);
    } else {
      Nights(seed, withStory, outcome).live();
    }
  } catch (const Violation& violation) {
    outcome.violation = violation;
  } catch (const std::exception& error) {
    outcome.violation = Violation("", error.what());
  }
  return outcome;
}

}  // namespace downscaler::simulator
