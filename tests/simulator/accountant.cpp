#include "accountant.hpp"

#include <fmt/core.h>

#include "downscaler/controller/ledger.hpp"

namespace downscaler::simulator {

Accountant::Accountant(Simulation& simulation) : simulation_(simulation) {
  simulation.store.observe([this](const Store::Event& event) { note(*event.after, event.deleted); });
}

void Accountant::meter(Simulation& simulation, const Id& workload) {
  simulation.apply(workload,
                   R"({"spec":{"template":{"spec":{"containers":[{"resources":{"requests":{"cpu":"1"}}}]}}}})");
}

void Accountant::note(const Stored& stored, bool deleted) {
  const auto& object = stored.object;
  if (object.get("spec|template|spec|containers").empty()) return;
  static_cast<void>(coreSecondsOf(stored.id));
  auto& account = accounts_[stored.id];
  const auto byDay = account.expected.value_or(object.number(field::original).value_or(0));
  const auto pods = std::max(object.number(field::replicas), object.number(field::running)).value_or(0);
  account.missing = deleted ? 0 : std::max<std::int64_t>(byDay - pods, 0);
}

void Accountant::expect(const Id& workload, std::int64_t pods) {
  accounts_[workload].expected = pods;
  note(*simulation_.store.find(workload), false);
}

void Accountant::recount() {
  for (const auto& entry : accounts_) note(*simulation_.store.find(entry.first), false);
}

double Accountant::coreSecondsOf(const Id& workload) {
  auto& account = accounts_[workload];
  const std::chrono::duration<double> elapsed = simulation_.loop.now() - account.countedUntil;
  account.countedUntil = simulation_.loop.now();
  return account.coreSeconds += static_cast<double>(account.missing) * elapsed.count();
}

double Accountant::coreSeconds() {
  double sum = 0;
  for (const auto& entry : accounts_) sum += coreSecondsOf(entry.first);
  return sum;
}

double Accountant::booked(std::string_view month) const {
  double sum = 0;
  json::Parser parser;
  const auto prefix = fmt::format("configmaps/downscaler/downscaler-ledger-{}", month);
  for (const auto& stored : simulation_.store.list(prefix, simulation_.store.version())) {
    for (const auto& entry : controller::Ledger::read(parser.parse(stored->json)).namespaces)
      sum += entry.second.usage.asleep.cores;
  }
  return sum;
}

}  // namespace downscaler::simulator
