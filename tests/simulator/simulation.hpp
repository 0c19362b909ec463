#pragma once

#include "downscaler/controller/controller.hpp"
#include "downscaler/operations/settings.hpp"
#include "neighbours.hpp"
#include "network.hpp"
#include "traffic.hpp"

namespace downscaler::simulator {

/// How the daemons are started.
struct Flags {
  policy::Config config{.globals = {{policy::Key::GracePeriod, {.text = "0", .name = "--grace-period"}}}};
  std::string included = "deployments,statefulsets,cronjobs";
  std::string kindsFile;
  controller::Options options{.mirror = {.controlNamespace = "downscaler"}, .events = true};
  kube::ClientOptions client{.server = "https://simulated"};
  std::optional<controller::PublishedSettings> published;
  bool hasActivator = false;
  bool keepsStatus = true;

  [[nodiscard]] workload::Kinds kinds() const;
  /// What a command or a portal would go by.
  [[nodiscard]] operations::SettingsInForce inForce(bool incomplete = false) const;
};

/// Where that instance's activator listens.
std::string addressOf(std::size_t instance);

/// The production code, with all that it needs to run.
struct Daemon {
  Daemon(VirtualLoop& loop, Network& network, const Flags& flags);

  workload::Kinds kinds;
  plan::Planner planner;
  kube::Client client;
  std::optional<controller::Controller> controller;  ///< Not yet started if unset.
  std::unique_ptr<controller::SleepHook> activator;
};

/// A cluster and its downscalers, on virtual time. There can be one at a time, since it takes the log.
class Simulation {
 public:
  Simulation(std::uint64_t seed, Instant start);
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  /// Each does nothing if that is already so.
  void start(std::size_t instance = 0);
  void kill(std::size_t instance = 0);
  void stop(std::size_t instance = 0);
  /// The daemons that run read it again, and later ones start with it.
  void setPolicy(const std::string& yaml);
  /// Null if it does not run.
  [[nodiscard]] Daemon* daemon(std::size_t instance = 0) const { return daemons_.at(instance).get(); }

  /// By all the daemons that have run.
  [[nodiscard]] std::uint64_t evaluations() const;

  /// Makes the object, or merges the JSON into it, as someone with kubectl would.
  void apply(const Id& id, std::string_view json, const Manager& manager = {Symbol("kubectl-edit")});
  /// An empty one if it is gone.
  [[nodiscard]] const Object& object(std::string_view id) const;
  /// Takes the API server away for that long, and brings it back with the snapshot.
  void restoreEtcd(const Store::Snapshot& snapshot, Duration outage, std::uint64_t laterWrites);

  /// Adds a line to the story, if that is kept.
  void tell(std::string_view line);
  void keepStory();
  [[nodiscard]] bool keepsStory() const { return keepsStory_; }

  VirtualLoop loop;
  Store store;
  ApiServer server{store};
  Network network{loop, server};
  Neighbours neighbours{loop, store};
  Traffic traffic{loop, store};
  Flags flags;
  std::vector<std::string> story;
  std::optional<net::TimePoint> definitionsRefusedAt;  ///< By the latest 403.
  std::uint64_t scalingsLogged = 0;
  std::set<std::string> unanswered;  ///< The names of objects whose patch may have had no reply.
  struct Ends {
    std::size_t abrupt = 0;  ///< Daemons that were killed, or lost the lead.
    std::size_t asked = 0;   ///< By SIGTERM.
  } ends;

 private:
  json::Parser parser_;
  bool keepsStory_ = false;
  std::uint64_t pastEvaluations_ = 0;
  std::array<net::Handle, 2> exits_;
  std::array<std::unique_ptr<Daemon>, 2> daemons_;
};

}  // namespace downscaler::simulator
