#include "downscaler/operations/preview.hpp"

#include "downscaler/operations/answer.hpp"

namespace downscaler::operations {
namespace {

OverrideRequest replacing(OverrideRequest request) {
  request.replaces = request.id.empty();
  return request;
}

/// The object as the write would leave it.
workload::Record annotated(const workload::Record& record, const OverrideRequest& request,
                           const std::optional<plan::OptOutLimit>& limit, bool forItsNamespace, Instant now,
                           Preview& preview) {
  auto widest = editFor(replacing(request), record, limit, forItsNamespace, now);
  preview.withdraws.insert(widest.withdrawn.begin(), widest.withdrawn.end());
  for (auto& wake : request.id.empty() ? std::move(widest.ended) : std::vector<policy::Override>()) {
    if (request.isWake() && wake.id == policy::personalWakeId(request.requester)) {
      preview.ownLongerWake = std::move(wake);
    } else if (std::ranges::count(preview.longerWakes, wake.id, &policy::Override::id) == 0) {
      preview.longerWakes.push_back(std::move(wake));
    }
  }
  auto edit = editFor(request, record, limit, forItsNamespace, now);
  if (edit.longStretch) preview.longStretch = std::move(edit.longStretch);
  return withChanges(record, edit.changes);
}

/// The planner sees dependents as they are before the request, so it keeps their dependencies up for now.
std::size_t countFollowers(std::vector<Choice> goingDown, std::map<workload::ObjectKey, Choice> stayingUp,
                           Instant now) {
  plan::ScheduledSleeps sleeps{.within = {now, now + Seconds(1)}};
  const auto atOnce = goingDown.size();
  for (std::size_t index = 0; index < goingDown.size(); ++index) {
    for (const auto& key : goingDown[index].settings->planner.dependenciesOf(goingDown[index].unit)) {
      const auto held = stayingUp.extract(key);
      if (held && !held.mapped().settings->planner.scheduledSleep(held.mapped().unit, sleeps).empty())
        goingDown.push_back(held.mapped());
    }
  }
  return goingDown.size() - atOnce;
}

}  // namespace

Preview previewOf(const Lookup& lookup, const Symbol& ns, const OverrideRequest& request, bool onWorkloads,
                  Instant now) {
  Preview preview;
  const auto limit = lookup.limitIn(ns);
  std::optional<workload::Record> itsNamespace;
  if (const auto* record = lookup.findNamespace(ns); record != nullptr && !onWorkloads)
    itsNamespace = annotated(*record, request, limit, false, now, preview);
  std::vector<Choice> goingDown;
  std::map<workload::ObjectKey, Choice> stayingUp;
  for (const auto& asItIs : lookup.choices(ns)) {
    auto choice = asItIs;
    auto& unit = choice.unit;
    std::optional<workload::Record> workload;
    if (itsNamespace) {
      unit.ns = &*itsNamespace;
      const auto copies = withdrawCopies(replacing(request), unit.subject(), now).withdrawn;
      preview.withdraws.insert(copies.begin(), copies.end());
    } else if (onWorkloads && unit.workload != nullptr) {
      unit.workload = &workload.emplace(annotated(*unit.workload, request, limit, true, now, preview));
    } else {
      continue;
    }
    const auto view = plan::viewOf(unit, choice.computed(request.from.value_or(now)).verdict);
    if (!view.relevant || (view.state == plan::State::Excluded && !view.asleep)) continue;
    if (view.asleep && view.wantsUp) ++preview.waking;
    if (view.due == plan::Intent::Due::Sleep) {
      goingDown.push_back(asItIs);
    } else if (!view.asleep && !view.overriddenBy && !view.refused) {
      stayingUp.emplace(unit.key, asItIs);
    }
    if (request.until && choice.hidden().empty() && !follows(request.action, view))
      preview.holdouts.push_back({{.message = view.reason}, view.key});
  }
  preview.sleeping = goingDown.size() + countFollowers(goingDown, std::move(stayingUp), now);
  return preview;
}

}  // namespace downscaler::operations
