#include "status_judge.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/net/url.hpp"
#include "downscaler/support/gzip.hpp"
#include "downscaler/support/text.hpp"

namespace downscaler::simulator {
namespace {

/// A storm sets the clock wrong by five minutes, and an entry covers what changed within two.
constexpr Seconds slackOfAnEntry{480};
constexpr std::size_t largestStatus = std::size_t{256} << 10U;

/// One part of a namespace's status.
class Part {
 public:
  Part(const Simulation& simulation, const std::string& ns, std::string_view name) {
    const auto encoded = simulation.object(statusIdOf(ns)).get(fmt::format("data|{}.downscaler.json", name));
    root_ = parser_.tryParse(json::Parser().tryParse(encoded).str());
    if (const auto packed = root_["gzip"].str(); !packed.empty())
      root_ = parser_.parse(gunzip(net::decodeBase64(packed), largestStatus));
  }

  json::View operator[](std::string_view key) const { return root_[key]; }

 private:
  json::Parser parser_;
  json::View root_;
};

std::string_view withoutKind(json::View workload) { return workload.text().substr(workload.text().find('/') + 1); }

std::vector<std::string_view> namesIn(json::View entry, json::View groups) {
  std::vector<std::string_view> names;
  std::int64_t place = 0;
  for (const auto group : groups.items()) {
    if (place++ == entry["group"].integer())
      std::ranges::transform(group.items(), std::back_inserter(names), withoutKind);
  }
  return names;
}

bool isOfTheNight(const Object& object) {
  if (object.get(field::original).empty() && object.get(field::originalMax).empty() &&
      object.get(field::originalFloor).empty() &&
      object.get("metadata|annotations|downscaler/original-target-replicas").empty())
    return false;
  // A peak is saved in the same way.
  const auto raised = object.get(field::min).empty() ? object.number(field::replicas) : object.number(field::min);
  const auto applied = json::Parser().tryParse(object.get(field::applied)).str();
  json::Parser parser;
  return !raised || !(parser.tryParse(applied)["value"].integer() > object.number(field::original));
}

bool namesUnit(json::View decision, const std::string& name) {
  bool found = false;
  decision["workloads"].forEachMember([&](std::string_view /*type*/, json::View names) {
    found = found || std::ranges::count(names.items(), name, &json::View::text) > 0;
  });
  return found;
}

}  // namespace

Id statusIdOf(const std::string& ns) {
  return ns.empty() ? "configmaps/downscaler/downscaler-settings" : idOf("configmaps", ns, "downscaler-status");
}

bool hasCopyOfSize(const Simulation& simulation, const Unit& unit, const Id& object) {
  const auto uid = fmt::format(R"(\"{}\")", simulation.object(object).text("metadata|uid"));
  return simulation.object(statusIdOf(unit.ns)).get("data|sizes.downscaler.json").find(uid) != std::string_view::npos;
}

bool StatusJudge::isAsleep(const Unit& unit, const Stored* inPlaceOfPresent) const {
  return std::ranges::any_of(std::array{unit.id(), unit.hpaId(), unit.scaledObjectId()}, [&](const Id& id) {
    const bool isOfAnother = id == unit.hpaId() && !unit.hpa;
    if (inPlaceOfPresent != nullptr && inPlaceOfPresent->id == id)
      return !isOfAnother && isOfTheNight(inPlaceOfPresent->object);
    return !isOfAnother && isOfTheNight(simulation_.object(id));
  });
}

void StatusJudge::patched(const Unit& unit, const Stored& before, const Stored& after) {
  auto& chronicle = chronicles_[unit.name];
  const auto now = std::chrono::floor<Seconds>(simulation_.loop.trueTime());
  const bool wasAsleep = isAsleep(unit, &before);
  const bool asleep = isAsleep(unit);
  const auto changed = [&](std::string_view path) { return before.object.get(path) != after.object.get(path); };
  const bool scales = std::ranges::any_of(
      std::array{field::replicas, field::min, field::max, field::suspend, field::floor, field::ceiling, field::pause},
      changed);
  // An HPA that has been pointed elsewhere sleeps and wakes by itself.
  if (after.id == unit.hpaId() && !unit.hpa && scales)
    return chronicle.writes.push_back({now, isOfTheNight(after.object)});
  if (scales || asleep != wasAsleep) chronicle.writes.push_back({now, asleep});
  if (asleep != wasAsleep) chronicle.turn = scales ? std::optional(chronicle.writes.back()) : std::nullopt;
}

void StatusJudge::forget(const std::string& ns) {
  for (const auto& unit : world_.units) {
    if (ns.empty() || unit.ns == ns) chronicles_[unit.name].turn.reset();
  }
}

void StatusJudge::forgetUnanswered() {
  for (const auto& name : simulation_.unanswered) chronicles_[name].turn.reset();
}

void StatusJudge::judgeTruth() const {
  std::set<std::string> namespaces;
  for (const auto& unit : world_.units) namespaces.insert(unit.ns);
  for (const auto& ns : namespaces) {
    if (const auto stored = simulation_.store.find(statusIdOf(ns));
        stored != nullptr && stored->json.size() > largestStatus)
      throw Violation("", stored->id + " is too large");
    const Part history(simulation_, ns, "history");
    std::map<std::pair<std::string, bool>, std::ptrdiff_t> told;
    for (const auto entry : history["entries"].items()) {
      const auto event = entry["event"].text();
      if (event != "slept" && event != "woke") continue;
      const auto at = parseTimestamp(entry["at"].text());
      for (const auto workload : namesIn(entry, history["groups"])) {
        const std::string name(workload);
        const auto found = chronicles_.find(name);
        const auto writes = found != chronicles_.end() ? std::span(found->second.writes) : std::span<const Happening>();
        const auto isAlike = [&](const Happening& one) { return one.slept == (event == "slept"); };
        const auto isIt = [&](const Happening& one) {
          return isAlike(one) && std::chrono::abs(one.at - at) <= slackOfAnEntry + world_.clockError;
        };
        if (std::ranges::none_of(writes, isIt) ||
            ++told[{name, event == "slept"}] > std::ranges::count_if(writes, isAlike))
          throw Violation(name, fmt::format("the history says that it {} at {}", event, entry["at"].text()));
      }
    }
  }
}

std::string StatusJudge::wrongDecision(const Unit& unit, json::View decisions, Instant time) const {
  const auto all = decisions.items();
  const auto decision = std::ranges::find_if(all, [&](json::View one) { return namesUnit(one, unit.name); });
  if (decision == all.end()) return "the status does not name it";
  if (((*decision)["asleep"].boolean() == true) != isAsleep(unit))
    return "the status is wrong about whether it is asleep";
  const auto state = (*decision)["state"].text();
  const bool up = shouldBeUp(world_, unit, time);
  const bool isPlain = unit.trait == Unit::Trait::None && !unit.excluded && !unit.leftUp;
  if ((isPlain && state != (up ? "up" : "down")) || (up && state == "down" && world_.dependentsOf(unit).empty()))
    return fmt::format("the status says that it is {}", state);
  const auto next = (*decision)["nextChange"];
  if (next.exists() && parseTimestamp(next.text()) + Seconds(60) < simulation_.loop.instant())
    return "its status is overdue";
  for (const auto& id : {unit.id(), unit.hpaId(), unit.scaledObjectId()}) {
    const bool isSaved = !simulation_.object(id).get(field::applied).empty() && (id != unit.hpaId() || unit.hpa);
    if (isSaved && !hasCopyOfSize(simulation_, unit, id)) return "the status has no copy of the size of " + id;
  }
  const bool isClean = std::ranges::none_of(std::array{unit.id(), unit.hpaId(), unit.scaledObjectId()},
                                            [&](const Id& id) { return hasSavedState(simulation_.object(id)); });
  return isClean && hasCopyOfSize(simulation_, unit, unit.id()) ? "the status still has a copy of its size" : "";
}

std::string StatusJudge::missingEntry(const Unit& unit, json::View entries, json::View groups) const {
  const auto chronicle = chronicles_.find(unit.name);
  if (chronicle == chronicles_.end() || !chronicle->second.turn || unit.leftUp) return "";
  const auto [at, slept] = *chronicle->second.turn;
  const auto* event = slept ? "slept" : "woke";
  const auto tellsOfIt = [&, when = at](json::View entry) {
    return entry["event"].text() == event &&
           std::chrono::abs(parseTimestamp(entry["at"].text()) - when) <= slackOfAnEntry + world_.clockError &&
           (entry["more"].exists() || std::ranges::count(namesIn(entry, groups), unit.name) > 0);
  };
  if (std::ranges::any_of(entries.items(), tellsOfIt)) return "";
  return fmt::format("the history does not say that it {} at {}", event, formatTimestamp(at));
}

std::optional<Violation> StatusJudge::firstWrong(Instant time) const {
  std::map<std::string, std::pair<Part, Part>> parts;
  for (const auto& unit : world_.units) {
    if (unit.ns == world_.overQuota || unit.ns == "kube-system" || (unit.ns.empty() && !simulation_.flags.published))
      continue;
    const auto& [status, history] =
        parts
            .try_emplace(unit.ns, std::piecewise_construct, std::forward_as_tuple(simulation_, unit.ns, "status"),
                         std::forward_as_tuple(simulation_, unit.ns, "history"))
            .first->second;
    if (unit.trait == Unit::Trait::Essential && !status["decisions"].exists()) continue;
    auto wrong = wrongDecision(unit, status["decisions"], time);
    if (wrong.empty()) wrong = missingEntry(unit, history["entries"], history["groups"]);
    if (!wrong.empty()) return Violation(unit.name, wrong);
  }
  return std::nullopt;
}

}  // namespace downscaler::simulator
