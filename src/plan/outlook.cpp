#include "outlook.hpp"

#include <boost/container_hash/hash.hpp>

#include "downscaler/plan/replicas.hpp"
#include "index.hpp"
#include "rules.hpp"

namespace downscaler::plan {
namespace {

Looks looksAt(const Assessment& assessment, schedule::Moment& moment) {
  const auto desired = desiredAt(assessment, moment);
  return {.state = desired.state(),
          .peak = desired.peak(),
          .asleep = sleepsIn(desired, assessment, moment.now()),
          .delayed = desired.is<outcome::Delayed>(),
          .frozen = desired.action() == Action::None,
          .keptUp = desired.isUpForActivity()};
}

bool beginsAt(const KnownStretches& known, Instant now) {
  const auto& stretches = known.stretches;
  if (stretches.size() > 1) return stretches[0].start <= now && now < stretches[1].start;
  // A search that has found nothing reaches further on another day.
  return stretches[0].start <= now && now <= stretches[0].start + (known.hasNoMore ? schedule::oneDay : Seconds(0));
}

}  // namespace

std::size_t printOf(const Assessment& assessment) {
  std::size_t print = assessment.policy->fingerprint;
  const auto add = [&print](const auto&... values) { (boost::hash_combine(print, values), ...); };
  const auto seconds = [](Instant instant) { return instant.time_since_epoch().count(); };
  const auto addMember = [&](const Member& member) {
    add(member.writable, member.limit, member.hasOwnSettings, member.exclusion.size());
    for (const auto& spans : member.exclusion) {
      add(spans.text, spans.source.level);
      if (spans.key == policy::Key::ExcludeUntil) add(seconds(spans.schedule->absolute.front().end));
    }
  };
  for (const auto& entry : assessment.policy->entries) add(entry.source.level);
  if (assessment.workload) addMember(*assessment.workload);
  std::ranges::for_each(assessment.autoscalers, addMember);
  add(assessment.workload.has_value(), assessment.relevant, assessment.invalid.empty(), assessment.restoresExcluded());
  add(assessment.forcingPod != nullptr, assessment.peer != nullptr, assessment.matchedRules.lock,
      assessment.matchedRules.limit);
  add(assessment.graceEnd > assessment.observedAt ? seconds(assessment.graceEnd) : 0);
  add(assessment.lead.length.count(), seconds(assessment.lead.wokenUpTo), runsAtNight(assessment),
      assessment.staysInUse);
  for (const auto& granted : assessment.overrides) {
    // One whose beginning is not known counts from the present.
    const auto from = granted.from == assessment.observedAt ? 0 : seconds(granted.from);
    add(from, seconds(granted.until), granted.asked->from.has_value());
  }
  for (const auto& wake : assessment.ownWakes) add(seconds(wake.at), seconds(wake.until));
  return print;
}

std::size_t printOfSurroundings(const Assessment& assessment) {
  const auto& unit = *assessment.unit;
  std::size_t print = 0;
  const auto add = [&print](const auto&... values) { (boost::hash_combine(print, values), ...); };
  const std::array lacks{!assessment.whatIsUnread().empty(), unit.unread.lacksObjects, unit.unread.lacksSchedule,
                         unit.unread.jobs};
  if (std::ranges::count(lacks, true) > 0) add(lacks);
  if (const auto revision = assessment.activity->revision(); revision != 0)
    add(revision, isAsleep(unit), unit.key.type.view());
  if (const auto* node = assessment.index->nodeOf(unit.key); node != nullptr && !node->dependents.empty())
    add(node->revision);
  return print;
}

Outlook::Outlook(const Assessment& assessment) : assessment_(assessment) {
  constexpr std::size_t mostKept = 4096;
  auto& all = assessment.index->outlooks;
  if (all.size() >= mostKept) all.clear();
  auto& known = all[printOf(assessment) ^ printOfSurroundings(assessment)];
  if (known == nullptr || !beginsAt(*known, assessment.observedAt)) {
    schedule::Moment moment(assessment.observedAt);
    known = std::make_shared<KnownStretches>(KnownStretches{{{moment.now(), looksAt(assessment, moment)}}});
  }
  known_ = known;
}

std::optional<Stretch> Outlook::stretch(std::size_t index) {
  auto& [stretches, hasNoMore] = *known_;
  while (index >= stretches.size() && !hasNoMore) {
    const auto last = stretches.back();
    Looks looks;
    const auto start =
        schedule::firstEdgeWhere(std::max(last.start, assessment_.observedAt), [&](schedule::Moment& moment) {
          looks = looksAt(assessment_, moment);
          return looks != last.looks;
        });
    hasNoMore = !start;
    if (start) stretches.push_back({*start, looks});
  }
  if (index >= stretches.size()) return std::nullopt;
  return Stretch{std::max(stretches[index].start, assessment_.observedAt), stretches[index].looks};
}

std::optional<Instant> Outlook::next(const std::function<bool(const Looks&)>& isWanted) {
  constexpr std::size_t mostStretches = 64;
  for (std::size_t index = 1; index < mostStretches; ++index) {
    const auto later = stretch(index);
    if (!later) break;
    if (isWanted(later->looks)) return later->start;
  }
  return std::nullopt;
}

}  // namespace downscaler::plan
