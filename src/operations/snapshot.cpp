#include "downscaler/operations/snapshot.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/support/log.hpp"

namespace downscaler::operations {
namespace {

bool looksLikeAnObject(json::View object) { return object["metadata"].isObject() || object["spec"].isObject(); }

/// A file may spell a count `"2"` or `2.0`.
void readAsCount(workload::Value& value, const workload::Path& field) {
  if (workload::isAbsent(value) || workload::integerOf(value)) return;
  const auto written = workload::textOf(value);
  const auto count = text::parseInteger(written.ends_with(".0") ? written.substr(0, written.size() - 2) : written);
  if (!count)
    throw InputError(fmt::format("{} {} is not a whole number", text::join(field, "."), text::quote(written)));
  value = *count;
}

const workload::Kind* kindOf(const Manifest& manifest, const workload::Kinds& kinds) {
  const bool groupKnown =
      (manifest.object["apiVersion"].exists() || !manifest.group.empty()) && manifest.group != "extensions";
  const auto fits = [&](const workload::Kind& kind) {
    return !kind.name.empty() && text::equalsIgnoringCase(kind.name, manifest.kind) &&
           (!groupKnown || text::equalsIgnoringCase(kind.group, manifest.group));
  };
  if (const auto row = std::ranges::find_if(kinds.rows(), fits); row != kinds.rows().end()) return &*row;
  const auto other = std::ranges::find_if(kinds.discovered(), [&](const auto& entry) { return fits(entry.second); });
  return other != kinds.discovered().end() ? &other->second : nullptr;
}

void addWhatIsKnown(workload::Observations& known, const Settings& settings) {
  const auto& selected = settings.options.mirror.namespaces;
  known.wakeAhead = settings.wakeAhead;
  known.ownNodeGroups = settings.nodeGroups;
  known.seesOnlySomeNamespaces = !selected.empty() && selected != settings.config().filters.namespaces;
}

// Such an object would pair with nothing, and inherit nothing.
void warnOfBadNames(const Manifest& manifest) {
  for (const auto* field : {"name", "namespace"}) {
    const auto name = manifest.object["metadata"][field].scalar();
    if (workload::isValidName(name)) continue;
    log::warning(fmt::format("{}:{}: Kubernetes refuses the {} {}; use lower-case letters, digits, - and .",
                             manifest.file, manifest.lineOf(""), field, text::quote(name)));
  }
}

}  // namespace

void learnKinds(const Manifests& manifests, workload::Kinds& kinds) {
  std::set<std::string> references;
  manifests.forEach([&](const Manifest& manifest) {
    if (manifest.kind == "CustomResourceDefinition") kinds.learnDefinition(manifest.object);
    kinds.learnName(manifest.group, manifest.kind);
    if (const auto reference = manifest.object["spec"]["scaleTargetRef"]; reference.exists())
      references.insert(reference.dump());
  });
  json::Parser parser;
  for (const auto& reference : references) kinds.ofTarget(workload::targetTypeOf(parser.parse(reference), &kinds));
}

std::optional<workload::Record> recordOf(const Manifest& manifest, const Settings& settings) {
  const auto object = manifest.object;
  if (manifest.kind.empty() && looksLikeAnObject(object)) throw InputError("an object has no kind");
  const auto* kind = kindOf(manifest, settings.kinds);
  if (kind == nullptr ||
      (kind->role == workload::Role::Control && object["metadata"]["name"].text() != workload::controlName))
    return std::nullopt;
  auto record = workload::decode(object, *kind,
                                 {.deploymentTimeAnnotation = settings.config().deploymentTimeAnnotation,
                                  .keepLabels = true,
                                  .keepPodLabels = true,
                                  .kinds = &settings.kinds});
  if (record.key.name.empty()) record.key.name = object["metadata"]["generateName"].scalar();
  if (record.key.name.empty()) throw InputError(fmt::format("a {} has no metadata.name", kind->name));
  warnOfBadNames(manifest);
  for (std::size_t slot = 0; slot < kind->slots(); ++slot) {
    const auto strategy = kind->partAt(slot).strategy;
    const bool counts = strategy == workload::Strategy::Count || strategy == workload::Strategy::Bounds ||
                        (kind->isAutoscaler() && slot > 0);
    if (counts) readAsCount((slot == 0 ? record.field : record.otherFields[slot - 1]).value, kind->pathAt(slot));
  }
  return record;
}

Snapshot::Snapshot(const Source& source, Settings& settings)
    : settings_(settings), manifests_(source.manifests), live_(source.live), fromFiles_(settings.kinds) {
  if (source.manifests != nullptr) {
    addWhatIsKnown(fromFiles_.observe(), settings);
    readFiles(*source.manifests);
    return;
  }
  auto options = settings.options.mirror;
  options.watch = source.live;
  const auto changed = [this, &source](const workload::Record* before, const workload::Record* after) {
    ++changes_;
    if (before == nullptr) source.onObjectRead();
    const auto& record = after != nullptr ? *after : *before;
    source.onChange(record.reachesAllNamespaces() ? Symbol() : record.key.ns);
    for (const auto& ns : settings_.planner.sharedDependencies().namespaces()) source.onChange(ns);
  };
  const auto statusChanged = [this, &source](const workload::Record& record) {
    ++changes_;
    source.onChange(record.key.ns);
  };
  const controller::Mirror::Listener listener{
      .onChange = changed, .onStatus = statusChanged, .onCoverage = source.onChange};
  mirror_ = std::make_unique<controller::Mirror>(*source.client, settings.kinds, settings.config(), options, listener);
  addWhatIsKnown(mirror_->observe(), settings);
}

bool Snapshot::loaded() const { return mirror_ == nullptr || (live_ ? mirror_->synced() : mirror_->finished()); }

std::vector<const workload::Kind*> Snapshot::unread() const {
  return mirror_ != nullptr ? mirror_->unread() : std::vector<const workload::Kind*>();
}

void Snapshot::follow() {
  if (mirror_ != nullptr) mirror_->follow();
}

void Snapshot::readFiles(const Manifests& manifests) {
  learnKinds(manifests, settings_.kinds);
  const auto& mirror = settings_.options.mirror;
  const auto& namespaces = mirror.namespaces.empty() ? settings_.config().filters.namespaces : mirror.namespaces;
  manifests.forEach([&](const Manifest& manifest) {
    if (!manifest.object.isObject()) throw InputError("this is not a Kubernetes object");
    // Knative's Service is another kind.
    if (manifest.kind != "Service" || manifest.group.empty()) fromFiles_.backends().put(manifest.kind, manifest.object);
    auto record = recordOf(manifest, settings_);
    if (!record) return;
    if (!namespaces.empty() && !namespaces.contains(record->key.ns.view()) && !record->is(workload::Role::Control))
      return;
    if (record->is(workload::Role::Pod) && !mirror.podForceUptime) return;
    const auto later = *record;
    const auto earlier = fromFiles_.put(std::move(*record));
    if (earlier && static_cast<const workload::Facts&>(*earlier) != static_cast<const workload::Facts&>(later)) {
      log::warning(fmt::format("{}:{}: {} is defined again, and the later one counts", manifest.file,
                               manifest.lineOf(""), later.key.describe()));
    }
  });
}

void Snapshot::forEachUnit(const Symbol& ns, const std::function<void(const workload::Unit&)>& visit) const {
  inventory().forEachUnitKey(ns, [&](const workload::ObjectKey& key) { visit(unit(key)); });
}

workload::Unit Snapshot::unit(const workload::ObjectKey& key) const {
  return mirror_ != nullptr ? mirror_->unit(key) : fromFiles_.unit(key);
}

}  // namespace downscaler::operations
