#include "managed_fields.hpp"

#include <algorithm>

namespace downscaler::workload {
namespace {

bool owns(json::View entry, const Path& path) {
  auto fields = entry["fieldsV1"];
  for (auto key = path.begin(); key != path.end() && fields.exists(); ++key) fields = fields["f:" + *key];
  return fields.exists();
}

bool ownsAnnotation(json::View entry, std::string_view key) {
  const auto annotations = entry["fieldsV1"]["f:metadata"]["f:annotations"];
  return annotations.exists() && annotations[std::string("f:").append(key)].exists();
}

Writer writerOf(const std::vector<json::View>& entries, const Path& path, const json::View* saver) {
  if (path.empty()) return {};
  const json::View* latest = nullptr;
  for (const auto& entry : entries) {
    if (owns(entry, path) && (latest == nullptr || entry["time"].text() >= (*latest)["time"].text())) latest = &entry;
  }
  if (latest == nullptr) return {};
  return {.manager = Symbol((*latest)["manager"].text()),
          .route = (*latest)["subresource"].text() == "scale" ? Route::Scale : Route::Object,
          .savedTheOriginal = latest == saver};
}

// Argo CD and Flux force their applies.
bool appliesUnforced(json::View entry) {
  return entry["operation"].text() == "Apply" &&
         (entry["manager"].text() == "helm" || entry["manager"].text() == "kubectl");
}

bool isOverrideInJson(const Tag& tag) {
  return tag.key.view().starts_with("downscaler/wake.") || tag.key == "downscaler/sleep" ||
         tag.key == "downscaler/pause";
}

bool isOverride(const Tag& tag) {
  return isOverrideInJson(tag) || tag.key == "downscaler/wake-until" || tag.key == "downscaler/sleep-until" ||
         tag.key == "downscaler/paused-until";
}

void readOptOutTimes(const std::vector<json::View>& entries, Record& record) {
  std::map<Symbol, Instant> times;
  for (const auto& tag : record.settings) {
    const bool saysWhen = isOverrideInJson(tag) && tag.value.view().find(R"("from")") != std::string_view::npos;
    if (saysWhen || (!isOverride(tag) && tag.key != "downscaler/exclude-until")) continue;
    for (const auto entry : entries) {
      if (!ownsAnnotation(entry, tag.key.view()) || entry["time"].text().empty()) continue;
      const auto time = parseTimestamp(entry["time"].text());
      auto& earliest = times.try_emplace(tag.key, time).first->second;
      earliest = std::min(earliest, time);
    }
  }
  if (!times.empty()) record.optOutsWritten = Boxed(std::move(times));
}

/// A Deployment's annotations are copied to its ReplicaSets, where they outlive a cancellation. An undo copies them
/// back, and so comes to own a request together with the pod template.
void dropRevivedOverrides(const std::vector<json::View>& entries, Record& record) {
  const bool hasRequester = lookup(record.settings, "downscaler/requested-by").has_value();
  const auto isUndo = [&](json::View entry, bool byCommand) {
    const auto manager = entry["manager"].text();
    // Whoever made the object owns its selector, which an undo never writes.
    const bool applies = entry["operation"].text() == "Apply" || manager == "kubectl-client-side-apply";
    return !applies && !owns(entry, {"spec", "selector"}) && owns(entry, {"spec", "template"}) &&
           (byCommand || manager == "kubectl" || manager == "kubectl-rollout");
  };
  const auto isRevived = [&](const Tag& tag) {
    const auto revives = [&](json::View entry) {
      return ownsAnnotation(entry, tag.key.view()) && isUndo(entry, hasRequester || isOverrideInJson(tag));
    };
    return isOverride(tag) && std::ranges::any_of(entries, revives);
  };
  record.revivedOverride = std::erase_if(record.settings, isRevived) > 0;
}

/// A manager's time also moves when it changes another field, so this may be too late, and is never too early.
void readDeployTime(const std::vector<json::View>& entries, Record& record) {
  std::string_view latest;
  for (const auto entry : entries) {
    const auto spec = entry["fieldsV1"]["f:spec"];
    if ((spec["f:template"].exists() || spec["f:jobTemplate"].exists()) && entry["manager"].text() != ownManager)
      latest = std::max(latest, entry["time"].text());
  }
  if (!latest.empty()) record.deployed = record.templateDated = std::max(record.created, parseTimestamp(latest));
}

bool isArgoCds(json::View entry) { return entry["manager"].text().starts_with("argocd"); }

}  // namespace

void readManagedFields(json::View managedFields, Record& record) {
  const auto entries = managedFields.items();
  readOptOutTimes(entries, record);
  if (record.kind->strategy == Strategy::ReadOnly) return;
  const auto isOurs = [](json::View entry) { return entry["manager"].text() == ownManager; };

  const auto ownsOriginal = [](json::View entry) { return ownsAnnotation(entry, state::original); };
  const auto ours = std::ranges::find_if(entries, isOurs);
  if (record.copiesItsOwner() && (ours == entries.end() || !ownsOriginal(*ours))) {
    record.saved = {};
    record.note = {};
  }
  if (record.kind->undoCopiesAnnotations) dropRevivedOverrides(entries, record);
  readDeployTime(entries, record);
  const json::View* saver = nullptr;
  if (!record.saved.empty()) {
    if (std::ranges::count_if(entries, ownsOriginal) == 1) saver = &*std::ranges::find_if(entries, ownsOriginal);
    record.revivedState = record.kind->undoCopiesAnnotations && std::ranges::any_of(entries, [&](json::View entry) {
                            return !isOurs(entry) && ownsAnnotation(entry, state::applied);
                          });
    record.othersOwnSavedState = std::ranges::any_of(entries, [&](json::View entry) {
      return !isOurs(entry) && std::ranges::any_of(state::keys, [&](auto key) { return ownsAnnotation(entry, key); });
    });
  }
  record.field.writer = writerOf(entries, record.kind->field, saver);
  for (std::size_t slot = 1; slot < record.kind->slots(); ++slot)
    record.otherFields[slot - 1].writer = writerOf(entries, record.kind->pathAt(slot), saver);

  // Argo CD's users ignore our change by our very entry. By day that would keep Git from setting the count.
  if (ours != entries.end() && ours - entries.begin() <= UINT8_MAX &&
      (std::ranges::any_of(entries, isArgoCds) ? record.saved.empty()
                                               : std::ranges::any_of(entries, appliesUnforced))) {
    record.conflictingEntry = static_cast<std::uint8_t>(ours - entries.begin());
  }
}

}  // namespace downscaler::workload
