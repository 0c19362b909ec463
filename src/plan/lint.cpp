#include "downscaler/plan/lint.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "assessment.hpp"
#include "downscaler/schedule/icalendar.hpp"
#include "night_jobs.hpp"

namespace downscaler::plan {
namespace {

using policy::Entry;
using policy::Policy;
using policy::Spans;
using workload::Record;
using workload::Unit;

class Linter {
 public:
  Linter(const policy::Resolver& resolver, Instant now) : resolver_(resolver), now_(now) {}

  /// Each value, also one that another object's hides.
  void checkAlone(const Record& record) {
    if (record.managedByKeda || record.is(workload::Role::Pod)) return;
    const bool isWorkload = record.kind->strategy != workload::Strategy::ReadOnly;
    const auto level = isWorkload ? policy::Level::Workload : policy::Level::Namespace;
    const std::array layers{
        policy::Layer{.source = {.level = level, .kind = record.key.kind(), .name = record.key.name},
                      .annotations = &record.settings}};
    const Unit unit{.key = record.key, .workload = &record};
    const auto resolved = resolver_.resolve(layers);
    const auto& policy = *resolved;
    for (const auto& spans : policy.exclusion) checkSpans(spans, unit);
    for (const auto* spans : {&policy.uptime, &policy.downtime, &policy.upscalePeriod, &policy.downscalePeriod,
                              &policy.forceUptime, &policy.forceDowntime, &policy.peak}) {
      checkSpans(*spans, unit);
    }
    checkPolicy(policy, unit);
    if (const auto entry = layers.front().find(policy::Key::Holidays)) {
      if (const auto notice = reviewHolidays(entry->text, resolver_.config(), now_))
        add(notice->severity, *entry, *notice, unit);
    }
    if (const auto key = record.saved.unreadableKey(*record.kind)) {
      remarks.push_back({{Code::UnreadableState, fmt::format("{} is saved state that cannot be read", *key),
                          "remove it", Severity::Error},
                         record.key,
                         std::string(*key)});
    }
  }

  void checkTogether(const Unit& unit) {
    const auto assessment = assess(unit, resolver_);
    checkPolicy(*assessment.policy, unit);
    for (const auto& problem : assessment.problems) addProblem(problem, unit);
    for (const auto& notice : {whyItWakesNothing(assessment), whyItsRunsAreMissed(assessment, now_)}) {
      if (notice) remarks.push_back({*notice, unit.key});
    }
    if (unit.workload == nullptr) return;
    for (const auto* autoscaler : unit.autoscalers) {
      if (!autoscaler->managedByKeda) compare(*autoscaler, *unit.workload);
    }
  }

  std::vector<Warning> remarks;

 private:
  void add(Severity severity, const policy::Problem& problem, const Unit& unit) {
    if (!problem.source.isAnnotation()) return;
    auto& remark = remarks.emplace_back(
        Warning{static_cast<const Notice&>(problem), warningOf(problem, unit).object, problem.annotation});
    remark.severity = severity;
  }

  void add(Severity severity, const Entry& entry, const Notice& notice, const Unit& unit) {
    add(severity, policy::problemWith(entry, notice), unit);
  }

  void checkSpans(const Spans& spans, const Unit& unit) {
    if (!spans.source.schedule.empty()) return;
    const auto& schedule = *spans.schedule;
    if (std::ranges::any_of(schedule.absolute, [&](auto span) { return span.start < span.end && span.end <= now_; })) {
      add(Severity::Warning, spans, {Code::PastSpan, "a span is in the past and never matches again", "remove it"},
          unit);
    }
    for (const auto& span : schedule.weekly) {
      // Each day has two stretches, the morning first. With all seven days there is no first or last.
      if (!span.overnight || span.stretches.size() == 14) continue;
      const auto first = static_cast<int>(span.stretches.front().start / schedule::oneDay);
      const auto last = static_cast<int>(span.stretches.back().start / schedule::oneDay);
      add(Severity::Warning, spans,
          {Code::OvernightSpan,
           fmt::format(
               "an overnight span covers both ends of each listed day, so {} morning is in and {} morning is not",
               schedule::dayName(first), schedule::dayName(last + 1)),
           "for whole nights, write spans across days like \"Fri 20:00-Mon 08:00 UTC\""},
          unit);
    }
  }

  void addProblem(const policy::Problem& problem, const Unit& unit) {
    add(problem.invalidates() || !policy::keyOf(problem.annotation) ? Severity::Error : Severity::Warning, problem,
        unit);
  }

  void checkPolicy(const Policy& policy, const Unit& unit) {
    for (const auto& problem : policy.problems) addProblem(problem, unit);
    const auto& uptime = *policy.uptime.schedule;
    const auto& downtime = *policy.downtime.schedule;
    const auto isUp = [&](schedule::Moment& moment) { return moment.in(uptime) && !moment.in(downtime); };
    const bool uptimeComes =
        policy.entry(policy::Key::Uptime) != nullptr && (uptime.contains(now_) || uptime.nextChange(now_));
    if (schedule::Moment moment(now_); !uptimeComes || isUp(moment) || schedule::firstEdgeWhere(now_, isUp)) return;
    const bool blameUptime = policy.uptime.source.level <= policy.downtime.source.level;
    add(Severity::Error, blameUptime ? policy.uptime : policy.downtime,
        {Code::NeverWakes, "the downtime covers the whole uptime, so nothing ever wakes",
         "see " + (blameUptime ? policy.downtime : policy.uptime).describe()},
        unit);
  }

  void compare(const Record& autoscaler, const Record& target) {
    const auto plain = [](const Symbol& value) { return text::replaceAll(text::lower(value.view()), " ", ""); };
    for (const auto& ours : autoscaler.settings) {
      const auto key = policy::keyOf(ours.key.view());
      for (const auto& theirs : target.settings) {
        if (!key || key == policy::Key::Wake || key != policy::keyOf(theirs.key.view()) ||
            plain(ours.value) == plain(theirs.value))
          continue;
        const bool perObject = key == policy::Key::Exclude || key == policy::Key::ExcludeUntil;
        remarks.push_back(
            {{Code::ConflictingSettings,
              fmt::format("{} {} disagrees with {} on {}", ours.key.view(), text::quote(ours.value.view()),
                          text::quote(theirs.value.view()), target.key.describe()),
              perObject ? "each applies to its own object" : "the autoscaler's wins, so remove one"},
             autoscaler.key,
             ours.key.str()});
      }
    }
  }

  const policy::Resolver& resolver_;
  Instant now_;
};

}  // namespace

std::optional<Notice> reviewHolidays(std::string_view value, const policy::Config& config, Instant now) {
  try {
    return schedule::whyTooMany({value, config.calendars}, now);
  } catch (const InputError&) {
    return std::nullopt;  // It is named as an invalid value.
  }
}

std::vector<Warning> lint(const workload::Inventory& inventory, const policy::Resolver& resolver, Instant now) {
  Linter linter(resolver, now);
  inventory.forEachRecord({}, [&](const Record& record) { linter.checkAlone(record); });
  inventory.forEachUnitKey({}, [&](const workload::ObjectKey& key) { linter.checkTogether(inventory.unit(key)); });
  return std::move(linter.remarks);
}

}  // namespace downscaler::plan
