#pragma once

#include "downscaler/plan/decision.hpp"
#include "downscaler/policy/resolver.hpp"
#include "downscaler/workload/inventory.hpp"

namespace downscaler::plan {

enum class Severity : std::uint8_t { Error, Warning };
std::string_view nameOf(Severity severity);

struct Remark {
  Severity severity = Severity::Warning;
  workload::ObjectKey object;
  std::string annotation;
  Notice notice;

  auto operator<=>(const Remark&) const = default;
};

/// What is wrong or surprising in the annotations of the objects, whatever kinds are included.
std::set<Remark> lint(const workload::Inventory& inventory, const policy::Resolver& resolver, Instant now);

}  // namespace downscaler::plan
