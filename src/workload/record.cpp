#include "downscaler/workload/record.hpp"

#include <fmt/core.h>

namespace downscaler::workload {

std::string ObjectKey::describe() const {
  return type == "Namespace" || ns.empty() ? fmt::format("{} {}", kind(), name)
                                           : fmt::format("{} {}/{}", kind(), ns.view(), name);
}

std::optional<std::int64_t> Record::count() const {
  if (!isAbsent(field.value)) return integerOf(field.value);
  return impliedCount ? std::optional<std::int64_t>(*impliedCount) : kind->absentCount;
}

ObjectKey Record::unitKey() const {
  return kind->isAutoscaler() ? ObjectKey{.ns = key.ns, .type = targetType, .name = targetName.str()} : key;
}

}  // namespace downscaler::workload
