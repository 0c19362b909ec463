#include "simulation.hpp"

#include <fmt/core.h>

#include "downscaler/activator/activator.hpp"
#include "downscaler/policy/policy_file.hpp"
#include "downscaler/support/log.hpp"
#include "downscaler/workload/kinds_file.hpp"

namespace downscaler::simulator {
namespace {

std::string describe(const Object& object) {
  std::string words;
  for (const auto path : {field::replicas, field::ready, field::min, field::max, field::suspend, field::floor,
                          field::pause, field::exclude, field::original, field::originalMax, field::originalFloor,
                          field::applied, field::statePrefixes[2]}) {
    if (!object.get(path).empty())
      words += fmt::format(" {}={}", path.substr(path.find_last_of("|/") + 1), object.text(path));
  }
  return words;
}

}  // namespace

workload::Kinds Flags::kinds() const {
  workload::Kinds all;
  for (const auto name : text::split(included, ',')) all.include(name);
  if (!kindsFile.empty()) workload::readKindsFile(kindsFile, "kinds.yaml", all);
  return all;
}

operations::SettingsInForce Flags::inForce(bool incomplete) const {
  operations::SettingsInForce settings{.state = survey::DaemonState::Running};
  auto& daemon = settings.daemons.emplace_back(plan::Planner(config), kinds());
  daemon.options = options;
  if (incomplete) daemon.known = operations::Settings::Known::Nothing;
  return settings;
}

std::string addressOf(std::size_t instance) { return fmt::format("198.18.0.{}", 10 + instance); }

Daemon::Daemon(VirtualLoop& loop, Network& network, const Flags& flags)
    : kinds(flags.kinds()), planner(flags.config), client(loop, network, flags.client) {}

Simulation::Simulation(std::uint64_t seed, Instant start) : loop(seed, start) {
  log::configure(log::Format::Text, false);
  log::redirect([this](std::string_view severity, std::string_view message) {
    if (message.starts_with("scale ")) ++scalingsLogged;
    if (message.starts_with("no longer leading")) ++ends.abrupt;
    if (keepsStory_) tell(fmt::format("{}: {}", severity, message));
  });
}

Simulation::~Simulation() { log::redirect(nullptr); }

void Simulation::start(std::size_t instance) {
  if (exits_.at(instance) != nullptr) kill(instance);
  auto& daemon = daemons_.at(instance);
  if (daemon != nullptr) return;
  tell(fmt::format("daemon {} starts", instance));
  daemon = std::make_unique<Daemon>(loop, network, flags);
  flags.options.mirror.keepPodLabels = flags.hasActivator;
  if (flags.keepsStatus) flags.options.status = {"downscaler", flags.included, flags.kindsFile};
  daemon->controller.emplace(daemon->client, daemon->kinds, daemon->planner, flags.options);
  if (flags.hasActivator) {
    activator::Options options;
    options.address = addressOf(instance);
    options.readyTimeout = flags.options.readyTimeout;
    options.instance = "downscaler";
    daemon->activator = activator::start(traffic, daemon->client, *daemon->controller, daemon->planner, options);
  }
  if (flags.published) daemon->controller->publish(*flags.published);
}

void Simulation::kill(std::size_t instance) {
  if (daemons_.at(instance) != nullptr) tell(fmt::format("daemon {} ends", instance));
  if (daemons_.at(instance) != nullptr) pastEvaluations_ += daemons_.at(instance)->planner.evaluations();
  if (daemons_.at(instance) != nullptr) ++(exits_.at(instance) == nullptr ? ends.abrupt : ends.asked);
  exits_.at(instance).reset();
  daemons_.at(instance).reset();
}

std::uint64_t Simulation::evaluations() const {
  auto sum = pastEvaluations_;
  for (const auto& daemon : daemons_) sum += daemon != nullptr ? daemon->planner.evaluations() : 0;
  return sum;
}

void Simulation::stop(std::size_t instance) {
  if (daemons_.at(instance) == nullptr || exits_.at(instance) != nullptr) return;
  tell(fmt::format("daemon {} gets SIGTERM", instance));
  const auto exitAfter = [this, instance](Duration delay) {
    exits_.at(instance) = loop.after(delay, [this, instance] { kill(instance); });
  };
  exitAfter(Seconds(30));
  daemons_.at(instance)->controller->stop([exitAfter] { exitAfter({}); });
}

void Simulation::setPolicy(const std::string& yaml) {
  tell("the policy file is written");
  flags.config.ruleSet = policy::loadPolicyFile(yaml, "policy.yaml", flags.config);
  if (flags.published) flags.published->files.policy = yaml;
  for (const auto& daemon : daemons_) {
    if (daemon == nullptr) continue;
    daemon->planner.setRuleSet(*flags.config.ruleSet);
    daemon->controller->reconsiderAll();
    if (flags.published) daemon->controller->publish(*flags.published);
  }
}

void Simulation::apply(const Id& id, std::string_view json, const Manager& manager) {
  auto changed = object(id);
  changed.merge(parser_.parse(json), manager);
  store.put(id, std::move(changed));
}

const Object& Simulation::object(std::string_view id) const {
  static const Object none;
  const auto stored = store.find(id);
  return stored != nullptr ? stored->object : none;
}

void Simulation::restoreEtcd(const Store::Snapshot& snapshot, Duration outage, std::uint64_t laterWrites) {
  tell(fmt::format("etcd is restored from version {} to version {}", store.version(), snapshot.version + laterWrites));
  network.setDown(true);
  store.restore(snapshot, laterWrites);
  neighbours.resync();
  loop.runFor(outage);
  network.setDown(false);
}

void Simulation::tell(std::string_view line) {
  if (!keepsStory_) return;
  const auto second = std::chrono::floor<Seconds>(loop.trueTime());
  story.push_back(
      fmt::format("{}.{:03} {}", formatTimestamp(second).substr(0, 19), (loop.trueTime() - second) / Millis(1), line));
}

void Simulation::keepStory() {
  keepsStory_ = true;
  store.observe([this](const Store::Event& event) {
    const auto& [id, version, now, json] = *event.after;
    const auto state = event.deleted ? " is deleted" : describe(now);
    if (event.before == nullptr || state != describe(event.before->object))
      tell(fmt::format("v{} {}{}", version, id, state));
  });
}

}  // namespace downscaler::simulator
