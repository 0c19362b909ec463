// Lines: the plural of a kind, then the object as JSON, whose saved state and settings may be anything.
#include "downscaler/plan/planner.hpp"
#include "downscaler/workload/decode.hpp"
#include "target.hpp"

using namespace downscaler;  // NOLINT(google-build-using-namespace)

void fuzz(const std::string& input) {
  static workload::Kinds kinds;
  static const plan::Planner planner({});
  static json::Parser parser;
  workload::Inventory inventory(kinds);
  const auto lines = text::split(input, '\n');
  for (std::size_t index = 0; index + 1 < lines.size(); index += 2) {
    const auto* kind = kinds.named(lines[index]);
    if (kind == nullptr) return;
    auto record = workload::decode(parser.parse(lines[index + 1]), *kind, {});
    record.included = true;
    inventory.put(std::move(record));
  }
  inventory.forEachUnitKey({}, [&](const workload::ObjectKey& key) {
    for (const auto* time : {"2027-01-08T12:00:00Z", "2027-01-08T19:00:00Z"}) {
      for (const auto& patch : planner.decide(inventory.unit(key), parseTimestamp(time)).patches) {
        require(parser.tryParse(patch.body()).exists());
        require(patch.purpose == plan::Purpose::Disown || patch.saved == patch.object->saved ||
                !patch.saved.unreadableKey(*patch.object->kind));
      }
    }
  });
}
