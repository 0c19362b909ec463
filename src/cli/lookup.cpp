#include "lookup.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace downscaler::cli {
namespace {

// Takes `deploy/web sts/db` or `deploy web api`.
std::vector<Target> targetsOf(const std::vector<std::string>& operands) {
  std::vector<Target> targets;
  const bool oneKind = operands.size() > 1 && operands.front().find('/') == std::string::npos;
  for (const auto& operand : std::span(operands).subspan(oneKind ? 1 : 0)) {
    const auto word = text::lower(oneKind ? fmt::format("{}/{}", operands.front(), operand) : operand);
    const auto parts = text::split(word, '/');
    if (parts.empty() || parts.size() > 2)
      throw UsageError(fmt::format("{}: write KIND/NAME, like deploy/web", text::quote(operand)));
    targets.push_back({.kind = std::string(parts.front()), .name = std::string(parts.size() == 2 ? parts.back() : "")});
  }
  if (std::ranges::any_of(targets, &Target::isNamespace) && !std::ranges::all_of(targets, &Target::isNamespace)) {
    throw UsageError("name either namespaces or workloads, not both");
  }
  return targets;
}

bool isTarget(const workload::Unit& unit, const Target& target) {
  auto records = unit.autoscalers;
  records.push_back(unit.workload);
  const auto* kind = unit.inventory->kinds().named(target.kind);
  return target.isNamespace() || std::ranges::any_of(records, [&](const workload::Record* record) {
           return record != nullptr && record->kind == kind && (target.name.empty() || record->key.name == target.name);
         });
}

bool looksAfter(const Choice& choice) {
  const auto& unit = choice.unit;
  return choice.settings->config().filters.scopeOf(unit.key.ns.view()) != policy::Scope::Outside &&
         (unit.kindIncluded || unit.subject().included ||
          std::ranges::any_of(unit.autoscalers, &workload::Record::included));
}

}  // namespace

Lookup::Lookup(const Arguments& arguments, Breadth breadth)
    : targets_(targetsOf(arguments.operands)),
      selector_(arguments.read("selector", workload::Selector::parse).value_or(workload::Selector{})),
      manifests_(arguments.all("filename").empty() ? nullptr : std::make_unique<Manifests>(arguments.all("filename"))),
      cluster_(manifests_ != nullptr ? nullptr : std::make_unique<Cluster>(arguments)),
      namespaces_(namespacesOf(arguments, breadth)),
      adoption_(arguments, client(), manifests(), namespaces_) {}

Namespaces Lookup::namespacesOf(const Arguments& arguments, Breadth breadth) const {
  Namespaces names;
  for (const auto& target : targets_) {
    if (target.isNamespace() && !target.name.empty()) names.insert(target.name);
  }
  if (!names.empty() || arguments.isOn("all-namespaces")) return names;
  if (cluster_ != nullptr && breadth == Breadth::OwnNamespace) names.insert(cluster_->client.access().ns);
  return arguments.read("namespace", parseNamespaces).value_or(names);
}

const workload::Kind& Lookup::kindOf(const Target& target) {
  try {
    for (auto& settings : adoption_.settings) {
      if (settings.kinds.named(target.kind) == nullptr) settings.kinds.addByName(target.kind);
    }
  } catch (const InputError& error) {
    throw UsageError(error.what());
  }
  return *adoption_.settings.front().kinds.named(target.kind);
}

bool Lookup::isChosen(const workload::Unit& unit) const {
  return selector_.matches(unit.subject().labels) &&
         (targets_.empty() ||
          std::ranges::any_of(targets_, [&](const Target& target) { return isTarget(unit, target); }));
}

std::vector<Choice> Lookup::read(const std::function<void(Settings&)>& adjust) {
  std::map<workload::ObjectKey, Choice> chosen;
  snapshots_.clear();
  for (auto& settings : adoption_.settings) {
    auto& options = settings.options.mirror;
    options.namespaces = namespaces_;
    options.keepLabels = !selector_.requirements.empty();
    for (const auto& target : targets_) options.alsoRead.insert(kindOf(target).plural);
    if (adjust) adjust(settings);
    const auto& snapshot = manifests_ != nullptr ? snapshots_.emplace_back(*manifests_, settings)
                                                 : snapshots_.emplace_back(cluster_->client, settings);
    snapshot.forEachUnit([&](const workload::Unit& unit) {
      if (!isChosen(unit)) return;
      const Choice choice{.unit = unit, .settings = &settings};
      if (auto& earlier = chosen.try_emplace(unit.key, choice).first->second;
          !looksAfter(earlier) && looksAfter(choice))
        earlier = choice;
    });
  }
  std::vector<Choice> choices;
  choices.reserve(chosen.size());
  for (auto& entry : chosen) choices.push_back(std::move(entry.second));
  return choices;
}

void Lookup::requireTargets(const std::vector<Choice>& choices) const {
  for (const auto& target : targets_) {
    const auto matches = [&](const Choice& choice) { return isTarget(choice.unit, target); };
    if (target.isNamespace() || target.name.empty() || std::ranges::any_of(choices, matches)) continue;
    const auto where = text::join({namespaces_.begin(), namespaces_.end()}, ", ");
    throw std::runtime_error(
        fmt::format("{}/{} was not found{}", target.kind, target.name, where.empty() ? "" : " in namespace " + where));
  }
}

bool Lookup::incomplete() const { return std::ranges::any_of(snapshots_, &Snapshot::incomplete); }

}  // namespace downscaler::cli
