#include "advice.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace downscaler::plan {
using policy::Key;

std::string mendForFight(const workload::Record& record, std::string_view manager) {
  const auto& kind = *record.kind;
  if (manager.find("argocd") != std::string_view::npos) {
    return fmt::format(
        "in the Argo CD Application, add to spec.ignoreDifferences {{group: \"{}\", kind: {}, managedFieldsManagers: "
        "[downscaler]}} "
        "and add RespectIgnoreDifferences=true to spec.syncPolicy.syncOptions",
        kind.group, kind.name);
  }
  std::vector<std::string> pointers;
  for (const auto* path : {&kind.field, &kind.secondField}) {
    std::string pointer;
    for (const auto& key : *path) pointer += "/" + text::replaceAll(text::replaceAll(key, "~", "~0"), "/", "~1");
    if (!pointer.empty()) pointers.push_back('"' + pointer + '"');
  }
  const auto ignored = fmt::format("{{paths: [{}], target: {{kind: {}}}}}", text::join(pointers, ", "), kind.name);
  if (manager == "helm-controller")
    return fmt::format("in the Flux HelmRelease, add to spec.driftDetection.ignore {}", ignored);
  if (manager == "kustomize-controller") {
    return fmt::format(
        "in the Flux Kustomization, add to spec.ignore {}, or on an older Flux remove the field from Git", ignored);
  }
  if (!record.ownerType.empty()) {
    return fmt::format(
        "it belongs to {} {}, so put the schedule on that (see --include-resources and --kinds-file), or exclude this",
        workload::kindNameOf(record.ownerType), record.ownerName.view());
  }
  return fmt::format("stop it from setting {}, or set downscaler/exclude-until to keep this up",
                     text::join(kind.field, "."));
}

namespace {

void adviseOnDown(const Assessment& assessment, const Stance& stance, Instant now, std::vector<Warning>& warnings) {
  const auto warn = [&](const policy::Entry& entry, std::string_view what) {
    warnings.push_back(warningOf(policy::problemWith(entry, what, false), *assessment.unit));
  };
  const auto& policy = assessment.policy;
  if (const auto* spans = stance.verdict.spans; spans != nullptr && stance.verdict.rule == policy::Rule::Inside) {
    if (spans->key == Key::ForceDowntime && spans->source.level < policy::Level::Namespace) {
      warn(*spans,
           "this puts it down, though py-kube-downscaler reads the key only on a Namespace; remove it if that is not "
           "meant");
    }
    if (std::ranges::any_of(spans->schedule->weekly,
                            [&](const auto& span) { return span.overnight && span.contains(now); })) {
      warn(*spans,
           "this overnight span puts it down, though py-kube-downscaler never matches one; it covers both ends of each "
           "listed day");
    }
  }
  const auto* member =
      stance.workload.allows(Access::Manage) ? stance.workload.member : &assessment.autoscalers.front();
  for (const auto& spans : member->exclusion) {
    if (spans.key == Key::Exclude && !spans.schedule->isNever()) {
      warn(spans,
           "outside this span it goes down, though py-kube-downscaler excludes at all times; write \"true\" for that");
    }
  }
  if (policy.maxReplicas && *policy.maxReplicas < policy.replicas.number && !assessment.autoscalers.empty()) {
    warn(*policy.entry(Key::DowntimeMaxReplicas), "it is below downtime-replicas, which is used in its place");
  }
}

}  // namespace

Warning fightWarning(const workload::Record& record, std::string_view manager) {
  return {.concern = Concern::Fight,
          .object = record.key,
          .message =
              fmt::format("standing down until this window ends: the manager {} has undone our change three times; {}",
                          text::quote(manager), mendForFight(record, manager))};
}

std::string describeCap(const policy::Policy& policy, std::optional<std::int64_t> cap, bool hpasIncluded) {
  auto outcome = cap ? fmt::format("; the HPA's max is capped at {}", *cap) : "; the HPA's max is kept";
  if (const auto* entry = policy.entry(Key::DowntimeMaxReplicas))
    return fmt::format("{} ({})", outcome, entry->describe());
  if (cap) return outcome;
  return outcome + (hpasIncluded ? ", since --include-resources names horizontalpodautoscalers"
                                 : ", since its target is excluded");
}

void advise(const Assessment& assessment, const Stance& stance, Instant now, std::vector<Warning>& warnings) {
  if (stance.state == State::Down) adviseOnDown(assessment, stance, now, warnings);
  if (stance.state == State::Hold && stance.verdict.rule == policy::Rule::BothPeriods) {
    warnings.push_back(
        {.object = assessment.unit->subject().key,
         .message = "upscale-period and downscale-period both match, so nothing is changed; make them not overlap"});
  }
  const auto warnIfStranded = [&](const Permit& permit) {
    if (permit.member == nullptr || permit.allows(Access::Restore) || !permit.record().saved.hasOriginals()) return;
    if (permit.record().saved.unreadableKey(*permit.record().kind)) return;
    const auto why = permit.access == Access::None ? permit.reason() : "its kind is not in --include-resources";
    warnings.push_back(
        {.concern = Concern::Stranded,
         .object = permit.record().key,
         .message = fmt::format("it has saved state that this instance will not restore ({}); unless another instance "
                                "looks after it, run `downscaler restore` with flags that include it",
                                why)});
  };
  warnIfStranded(stance.workload);
  std::ranges::for_each(stance.autoscalers, warnIfStranded);
}

}  // namespace downscaler::plan
