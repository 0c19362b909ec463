#include "downscaler/policy/resolver.hpp"

#include <fmt/core.h>

#include <limits>

#include "downscaler/support/error.hpp"

namespace downscaler::policy {
namespace {

constexpr std::size_t mostSharedSchedules = 4096;
constexpr Seconds defaultGracePeriod = std::chrono::minutes(15);

std::optional<Entry> findIn(const Layer& layer, Key key) {
  for (const auto annotation : {std::optional(annotationOf(key)), aliasOf(key)}) {
    const auto value = annotation ? lookup(*layer.annotations, *annotation) : std::nullopt;
    if (value && (key == Key::Exclude || !text::trim(*value).empty())) {
      return Entry{.key = key, .text = text::trim(*value), .source = layer.source};
    }
  }
  return std::nullopt;
}

bool requireBoolean(std::string_view text) {
  const auto value = text::parseBoolean(text);
  if (!value) throw InputError(R"(write "true" or "false")");
  return *value;
}

void readMaxReplicas(std::string_view text, Policy& policy) {
  policy.keepMaxReplicas = text::equalsIgnoringCase(text, "keep");
  if (policy.keepMaxReplicas) return;
  policy.maxReplicas = text::parseInteger(text);
  if (policy.maxReplicas.value_or(-1) < 0) throw InputError("write a whole number, or \"keep\"");
}

void warnOfUnknownKeys(const Layer& layer, const Config& config, Policy& policy) {
  for (const auto& tag : *layer.annotations) {
    if (keyOf(tag.key.view()) || tag.key == config.deploymentTimeAnnotation) continue;
    policy.problems.push_back({.source = layer.source,
                               .message = fmt::format("{} is not a setting and is ignored; the nearest is {}",
                                                      text::quote(tag.key.view()), nearestAnnotation(tag.key.view()))});
  }
}

void warnOfOverriddenSchedule(Policy& policy) {
  if (!policy.usesPeriods()) return;
  const auto& period = policy.downscalePeriod.schedule->isNever() ? policy.upscalePeriod : policy.downscalePeriod;
  for (const auto* spans : {&policy.uptime, &policy.downtime}) {
    if (spans->source.isAnnotation() && spans->source.level <= period.source.level) {
      policy.problems.push_back(problemWith(
          *spans,
          fmt::format("it is ignored because of {}; set the periods to \"never\" here to use it", period.describe()),
          false));
    }
  }
}

}  // namespace

Amount parseAmount(std::string_view text) {
  const bool percent = text.ends_with('%');
  const auto number = text::parseInteger(percent ? text.substr(0, text.size() - 1) : text);
  if (!number || *number < 0 || *number > (percent ? 100 : std::numeric_limits<std::int32_t>::max())) {
    throw InputError("write a whole number from 0 up or, for a PodDisruptionBudget, a percentage");
  }
  return {.number = *number, .percent = percent};
}

Problem problemWith(const Entry& entry, std::string_view what, bool invalidates) {
  const auto name = entry.source.isAnnotation() ? annotationOf(entry.key) : entry.source.name;
  return {.source = entry.source,
          .message = fmt::format("{} {}: {}", name, text::quote(entry.text), what),
          .invalidates = invalidates};
}

Resolver::Resolver(Config config) : config_(std::move(config)) {
  const auto policy = resolve({});
  if (const auto* problem = policy.firstInvalid()) throw InputError(problem->message);
}

std::optional<Entry> Resolver::find(Layers layers, Key key) const {
  for (const auto& layer : layers) {
    if (auto entry = findIn(layer, key)) return entry;
  }
  const auto global = config_.globals.find(key);
  if (global == config_.globals.end() || text::trim(global->second.text).empty()) return std::nullopt;
  return Entry{.key = key,
               .text = text::trim(global->second.text),
               .source = {.level = global->second.level, .name = global->second.name}};
}

std::shared_ptr<const schedule::Schedule> Resolver::scheduleOf(std::string_view text) const {
  text = text.substr(0, schedule::maxValueBytes + 1);  // Enough to be refused, without keeping the rest.
  auto found = parsed_.find(text);
  if (found == parsed_.end()) {
    if (parsed_.size() >= mostSharedSchedules) parsed_.clear();
    found = parsed_.emplace(text, Parsed{}).first;
    try {
      found->second.schedule = std::make_shared<const schedule::Schedule>(schedule::parse(text, config_.spanDefaults));
    } catch (const InputError& error) {
      found->second.error = error.what();
    }
  }
  if (found->second.schedule == nullptr) throw InputError(found->second.error);
  return found->second.schedule;
}

template <typename Read>
void Resolver::read(Layers layers, Key key, Policy& policy, Read readText) const {
  const auto entry = find(layers, key);
  if (!entry) return;
  policy.entries.push_back(*entry);
  try {
    readText(*entry);
  } catch (const InputError& error) {
    policy.problems.push_back(problemWith(*entry, error.what(), true));
  }
}

Spans Resolver::resolveSpans(Layers layers, Key key, std::string_view byDefault, Policy& policy) const {
  Spans spans{{.key = key, .text = byDefault}, scheduleOf(byDefault)};
  read(layers, key, policy, [&](const Entry& entry) {
    auto parsed = scheduleOf(entry.text);
    spans = {entry, std::move(parsed)};
    if (spans.schedule->hasEmptySpan()) {
      policy.problems.push_back(
          problemWith(entry, "a span with equal start and end never matches; a whole day is 00:00-24:00", false));
    }
  });
  return spans;
}

void Resolver::resolveGracePeriod(Layers layers, Policy& policy) const {
  policy.gracePeriod = defaultGracePeriod;
  read(layers, Key::GracePeriod, policy, [&](const Entry& entry) {
    if (const auto global = find({}, Key::GracePeriod)) policy.gracePeriod = parseDuration(global->text);
    const auto wanted = parseDuration(entry.text);
    if (wanted == policy.gracePeriod) return;
    if (wanted > Seconds(0) && wanted < policy.gracePeriod) {
      policy.gracePeriod = wanted;
    } else {
      policy.problems.push_back(
          problemWith(entry,
                      fmt::format("it is ignored; it must be above 0 and at most --grace-period, {}",
                                  formatDuration(policy.gracePeriod)),
                      false));
    }
  });
}

Policy Resolver::resolve(Layers layers) const {
  Policy policy;
  policy.uptime = resolveSpans(layers, Key::Uptime, "always", policy);
  policy.downtime = resolveSpans(layers, Key::Downtime, "never", policy);
  policy.upscalePeriod = resolveSpans(layers, Key::UpscalePeriod, "never", policy);
  policy.downscalePeriod = resolveSpans(layers, Key::DownscalePeriod, "never", policy);
  policy.forceUptime = resolveSpans(layers, Key::ForceUptime, "never", policy);
  policy.forceDowntime = resolveSpans(layers, Key::ForceDowntime, "never", policy);
  read(layers, Key::DowntimeReplicas, policy, [&](const Entry& entry) { policy.replicas = parseAmount(entry.text); });
  read(layers, Key::DowntimeMaxReplicas, policy, [&](const Entry& entry) { readMaxReplicas(entry.text, policy); });
  resolveGracePeriod(layers, policy);
  for (const auto& [key, flag] :
       {std::pair(Key::UpscaleExcluded, &policy.upscaleExcluded), std::pair(Key::ScaleChildren, &policy.scaleChildren),
        std::pair(Key::AllowVolumeDeletion, &policy.allowVolumeDeletion)}) {
    read(layers, key, policy, [value = flag](const Entry& entry) { *value = requireBoolean(entry.text); });
  }
  for (const auto& layer : layers) warnOfUnknownKeys(layer, config_, policy);
  warnOfOverriddenSchedule(policy);
  return policy;
}

// Whatever is neither "false" nor a real span protects the object, as it does under py-kube-downscaler.
Spans Resolver::excludeSpans(const Entry& entry, std::vector<Problem>& problems) const {
  if (text::equalsIgnoringCase(entry.text, "false")) return {entry, scheduleOf("never")};
  try {
    if (auto parsed = scheduleOf(entry.text); !parsed->isNever()) return {entry, std::move(parsed)};
  } catch (const InputError& error) {
    if (entry.text.find(':') != std::string_view::npos) {
      problems.push_back(problemWith(entry, fmt::format("it excludes at all times, since {}", error.what()), false));
      return {entry, scheduleOf("always")};
    }
  }
  if (!entry.text.empty()) {
    problems.push_back(problemWith(entry, R"(it excludes at all times; write "true" to mean that, or "false")", false));
  }
  return {entry, scheduleOf("always")};
}

Exclusion Resolver::exclusion(Layers layers, std::vector<Problem>& problems) const {
  Exclusion exclusion;
  bool decided = false;  // With --explicit-include, the first level that has `exclude` speaks alone.
  for (const auto& layer : layers) {
    if (const auto entry = findIn(layer, Key::Exclude); entry && !decided) {
      exclusion.push_back(excludeSpans(*entry, problems));
      decided = config_.explicitInclude;
    }
    if (const auto entry = findIn(layer, Key::ExcludeUntil)) {
      try {
        const schedule::Schedule until{.absolute = {{.end = parseTimestamp(entry->text)}}};
        exclusion.push_back({*entry, std::make_shared<const schedule::Schedule>(until)});
      } catch (const InputError& error) {
        problems.push_back(problemWith(*entry, error.what(), true));
      }
    }
  }
  if (config_.explicitInclude && !decided) {
    exclusion.push_back(
        {{.key = Key::Exclude, .text = "true", .source = {.level = Level::Flag, .name = "--explicit-include"}},
         scheduleOf("always")});
  }
  return exclusion;
}

}  // namespace downscaler::policy
