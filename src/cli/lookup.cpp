#include "lookup.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/support/log.hpp"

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

bool isSetting(const std::pair<const std::string, Arguments::Given>& flag) {
  return (std::ranges::find(allFlags(), flag.first, &Flag::name)->group & (group::policy | group::daemon)) != 0;
}

/// The daemon's arguments, under the settings that were typed. This machine's variables have no say.
Arguments overlaid(Arguments daemon, const Arguments& typed) {
  for (const auto& flag : typed.flags) {
    if (isSetting(flag) && flag.second.origin.starts_with("--")) daemon.flags[flag.first] = flag.second;
  }
  return daemon;
}

FileReader readerFor(const Installed& daemon, const Arguments& typed) {
  return [&](std::string_view flag, const std::string& path) -> std::optional<std::string> {
    if (typed.find(flag) != nullptr) return readSettingsFile(path);
    if (const auto found = daemon.files.find(path); found != daemon.files.end()) return found->second;
    log::warning(fmt::format("the daemon's {} is in no ConfigMap that can be read; give a copy with --{}", path, flag));
    return std::nullopt;
  };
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
      selector_(arguments.read("selector", workload::Selector::parse).value_or(workload::Selector{})) {
  const auto files = arguments.all("filename");
  if (!files.empty()) manifests_ = std::make_unique<Manifests>(files);
  if (files.empty()) cluster_ = std::make_unique<Cluster>(arguments);
  for (const auto& target : targets_) {
    if (target.isNamespace() && !target.name.empty()) namespaces_.insert(target.name);
  }
  if (namespaces_.empty() && !arguments.isOn("all-namespaces")) {
    namespaces_ = arguments.read("namespace", parseNamespaces).value_or(namespaces_);
    if (namespaces_.empty() && cluster_ != nullptr && breadth == Breadth::OwnNamespace)
      namespaces_.insert(cluster_->client.access().ns);
  }
  adoptSettings(arguments);
}

void Lookup::adoptSettings(const Arguments& arguments) {
  const auto wanted = text::lower(arguments.text("daemon"));
  if (wanted != "none") {
    installations_ =
        cluster_ != nullptr ? findDaemons(cluster_->client, wanted, namespaces_) : findDaemons(*manifests_, wanted);
    if (!wanted.empty() && installations_.daemons.empty()) {
      throw std::runtime_error(
          fmt::format("--daemon: cannot find Deployment {}; write NAMESPACE/NAME, or none", text::quote(wanted)));
    }
  }
  std::vector<std::string> sources;
  for (const auto& daemon : installations_.daemons) {
    const auto& filters = daemons_.emplace_back(overlaid(daemon.arguments, arguments), readerFor(daemon, arguments))
                              .settings.config()
                              .filters;
    const auto covers = [&](const std::string& ns) { return filters.scopeOf(ns) != policy::Scope::Outside; };
    const bool lastResort = sources.empty() && &daemon == &installations_.daemons.back();
    if (namespaces_.empty() || lastResort || std::ranges::any_of(namespaces_, covers)) {
      sources.push_back("Deployment " + daemon.name);
    } else {
      daemons_.pop_back();
    }
  }
  auto own = arguments;
  std::erase_if(own.flags, [](const auto& flag) { return !isSetting(flag); });
  if (daemons_.empty()) {
    daemons_.emplace_back(own, readLocalFile);
    const auto* why = installations_.complete ? " (no daemon was found)" : " (no daemon was found where we may look)";
    sources.push_back(fmt::format("the defaults{}", wanted == "none" ? "" : why));
  }
  for (const auto& [flag, given] : own.flags) {
    if (installations_.daemons.empty() || given.origin.starts_with("--")) sources.push_back(given.origin);
  }
  origin_ = text::join(sources, ", ");
}

const workload::Kind& Lookup::kindOf(const Target& target) {
  for (auto& daemon : daemons_) {
    auto& kinds = daemon.settings.kinds;
    try {
      if (kinds.named(target.kind) == nullptr) kinds.addByName(target.kind);
    } catch (const InputError& error) {
      throw UsageError(error.what());
    }
  }
  return *daemons_.front().settings.kinds.named(target.kind);
}

bool Lookup::isChosen(const workload::Unit& unit) const {
  return selector_.matches(unit.subject().labels) &&
         (targets_.empty() ||
          std::ranges::any_of(targets_, [&](const Target& target) { return isTarget(unit, target); }));
}

std::vector<Choice> Lookup::read(const std::function<void(Settings&)>& adjust) {
  std::map<workload::ObjectKey, Choice> chosen;
  for (auto& [settings, snapshot] : daemons_) {
    auto& options = settings.options.mirror;
    options.namespaces = namespaces_;
    options.keepLabels = !selector_.requirements.empty();
    for (const auto& target : targets_) options.alsoRead.insert(kindOf(target).plural);
    if (adjust) adjust(settings);
    snapshot = manifests_ != nullptr ? std::make_unique<Snapshot>(*manifests_, settings)
                                     : std::make_unique<Snapshot>(cluster_->client, settings);
    snapshot->forEachUnit([&, current = &settings](const workload::Unit& unit) {
      if (!isChosen(unit)) return;
      const Choice choice{.unit = unit, .settings = current};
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

bool Lookup::incomplete() const {
  return std::ranges::any_of(
      daemons_, [](const Daemon& daemon) { return daemon.snapshot != nullptr && daemon.snapshot->incomplete(); });
}

}  // namespace downscaler::cli
