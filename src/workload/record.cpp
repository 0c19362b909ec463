#include "downscaler/workload/record.hpp"

#include <fmt/core.h>

#include "downscaler/support/error.hpp"
#include "downscaler/support/text.hpp"

namespace downscaler::workload {

std::optional<Instant> Note::waking() const {
  try {
    return until.empty() ? std::nullopt : std::optional(parseTimestamp(until.view()));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::string ObjectKey::describe() const {
  return type == "Namespace" || ns.empty() ? fmt::format("{} {}", kind(), name)
                                           : fmt::format("{} {}/{}", kind(), ns.view(), name);
}

std::string shortNameOf(const ObjectKey& key) { return fmt::format("{}/{}", text::lower(key.kind()), key.name); }

Symbol ObjectKey::namespaceOrCluster() const { return ns.empty() ? Symbol(clusterRowName) : ns; }

const Field& Record::fieldAt(std::size_t slot) const {
  static const Field none;
  if (slot == 0) return field;
  return slot <= otherFields.size() ? otherFields[slot - 1] : none;
}

Values Record::values() const {
  Values all{.first = field.value};
  for (const auto& other : otherFields) all.others.push_back(other.value);
  return all;
}

bool Record::copiesItsOwner() const { return std::ranges::count(kind->copiesOwnersOf, groupOf(ownerType)) > 0; }

std::optional<std::int64_t> Record::savedCount() const {
  const auto written = saved.originalOf(*kind, 0);
  const auto original = written ? decodeOriginal(*kind, *written) : std::nullopt;
  if (!original) return std::nullopt;
  return isAbsent(*original) ? kind->absentCount : integerOf(*original);
}

std::optional<std::int64_t> Record::count() const {
  if (!isAbsent(field.value)) return integerOf(field.value);
  return impliedCount ? std::optional<std::int64_t>(*impliedCount) : kind->absentCount;
}

ObjectKey Record::unitKey() const {
  return kind->isAutoscaler() || terminating ? ObjectKey{.ns = key.ns, .type = targetType, .name = targetName.str()}
                                             : key;
}

}  // namespace downscaler::workload
