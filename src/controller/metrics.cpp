#include "metrics.hpp"

#include <fmt/core.h>
#include <prometheus/histogram.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include "downscaler/plan/replicas.hpp"

namespace downscaler::controller {
namespace {

using prometheus::MetricType;
using Labels = std::vector<prometheus::ClientMetric::Label>;

struct Tally {
  double down = 0;
  double up = 0;
  double excluded = 0;
  double invalid = 0;
  double conflicts = 0;
  double errors = 0;
  double fighting = 0;
  double paused = 0;
  double notReady = 0;
  double waking = 0;
  workload::Resources freed;
  workload::Resources byDay;
};

std::map<Symbol, Tally> tallyByNamespace(const Reconciler& reconciler, Instant now, bool dryRun) {
  std::map<Symbol, Tally> tallies;
  for (const auto& [key, tracker] : reconciler.units()) {
    const auto& intent = tracker.intent;
    if (!intent.relevant) continue;
    auto& tally = tallies[key.ns];
    const auto count = [](double& total, bool applies) { total += applies ? 1 : 0; };
    const auto unit = reconciler.mirror().inventory().unit(key);
    const auto* standDown = tracker.standDown();
    const bool fighting = standDown != nullptr && standDown->code == Code::Fight;
    const auto seen = plan::observe(unit, intent);
    const bool meantToBeDown = intent.state == plan::State::Hold ? seen.asleep : intent.state == plan::State::Down;
    const bool down = meantToBeDown && standDown == nullptr && (dryRun || seen.phase != plan::Phase::FallingAsleep);
    count(tally.down, down);
    count(tally.up, !down && intent.state != plan::State::Excluded && !intent.runsAtNight);
    count(tally.excluded, intent.state == plan::State::Excluded);
    count(tally.invalid, intent.state == plan::State::Invalid);
    count(tally.conflicts, tracker.trouble == Trouble::Conflict);
    count(tally.errors,
          tracker.trouble == Trouble::Error || (standDown != nullptr && !fighting) || tracker.holdsBackAWake());
    count(tally.fighting, fighting);
    count(tally.paused, intent.paused);
    count(tally.notReady, tracker.readyBy <= now);
    // With no gap since it was down, or NamespaceAsleep would end while its write is queued.
    const bool isQueued = intent.due == plan::Intent::Due::Wake && tracker.trouble != Trouble::Error && !dryRun;
    const bool isStarting = tracker.readyBy > now && tracker.readyBy != endOfTime;
    count(tally.waking, seen.phase == plan::Phase::Waking && (isQueued || isStarting));
    const auto footprint = plan::footprintOf(unit, intent, seen);
    tally.byDay += footprint.byDay;
    if (intent.state == plan::State::Excluded || (dryRun && !down)) continue;
    tally.freed += dryRun ? unit.podRequests() * static_cast<double>(tracker.wouldFree) : footprint.freed;
  }
  return tallies;
}

class Page {
 public:
  // Room that is never written takes no memory, whereas growing would copy.
  Page() { text_.reserve(8 * mebibyte); }
  Page& family(std::string_view name, MetricType type, std::string help) {
    // One family at a time, since a sample takes several times the memory of its line.
    writeFamily();
    families_ = {{.name = fmt::format("kubedownscaler_{}", name), .help = std::move(help), .type = type}};
    return *this;
  }

  template <typename Number>
  void sample(Number value, Labels labels = {}) {
    prometheus::ClientMetric metric{.label = std::move(labels)};
    metric.gauge.value = metric.counter.value = static_cast<double>(value);
    add(std::move(metric));
  }

  void add(prometheus::ClientMetric metric) { families_.back().metric.push_back(std::move(metric)); }
  std::string text() && {
    writeFamily();
    return std::move(text_);
  }

 private:
  void writeFamily() { text_ += prometheus::TextSerializer().Serialize(families_); }

  std::string text_;
  std::vector<prometheus::MetricFamily> families_;
};

void addOthers(Page& page, const Symbol& ns, const workload::Resources& resources) {
  for (const auto& [name, amount] : resources.others) {
    if (name != workload::resource::claims) page.sample(amount, {{"namespace", ns.str()}, {"resource", name.str()}});
  }
}

void addNamespaceGauges(Page& page, const std::map<Symbol, Tally>& tallies, bool dryRun) {
  const auto gauge = [&](const std::string& name, const std::function<double(const Tally&)>& valueOf,
                         const char* help) {
    page.family(name, MetricType::Gauge, help);
    for (const auto& [ns, tally] : tallies) page.sample(valueOf(tally), {{"namespace", ns.str()}});
  };
  const std::string potential = dryRun ? "potential_" : "";
  gauge(potential + "downscaled_workloads", &Tally::down, "Units in downtime.");
  gauge(potential + "upscaled_workloads", &Tally::up, "Units that are up and not excluded.");
  gauge(potential + "excluded_workloads", &Tally::excluded, "Units that are excluded.");
  gauge(
      potential + "current_saved_cpu_cores", [](const Tally& tally) { return tally.freed.cores; },
      "CPU requests of the replicas that are asleep.");
  gauge(
      potential + "current_saved_memory_bytes", [](const Tally& tally) { return tally.freed.bytes; },
      "Memory requests of the replicas that are asleep.");
  page.family(potential + "current_saved_resources", MetricType::Gauge,
              "Extended resources, load balancers and hourly-cost that are asleep.");
  for (const auto& [ns, tally] : tallies) addOthers(page, ns, tally.freed);
  page.family("baseline_resources", MetricType::Gauge, "What the included workloads would request if nothing slept.");
  for (const auto& [ns, tally] : tallies) {
    page.sample(tally.byDay.cores, {{"namespace", ns.str()}, {"resource", "cpu"}});
    page.sample(tally.byDay.bytes, {{"namespace", ns.str()}, {"resource", "memory"}});
    addOthers(page, ns, tally.byDay);
  }
  gauge("invalid_workloads", &Tally::invalid, "Units with an invalid setting or unreadable saved state.");
  gauge("standing_down_workloads", &Tally::fighting,
        "Units left up because another controller keeps undoing the daemon's change.");
  gauge("paused_workloads", &Tally::paused, "Units that a pause keeps from being scaled either way.");
  gauge("waking_workloads", &Tally::waking, "Workloads that are being woken, and still have time to become ready.");
  gauge("not_ready_workloads", &Tally::notReady, "Workloads that did not become ready in time after waking.");

  page.family("scaling_errors", MetricType::Gauge, "Units that cannot be scaled at present.");
  for (const auto& [ns, tally] : tallies) {
    for (const auto& [type, value] :
         {std::pair("invalid_scaling_value_errors", tally.invalid), std::pair("conflict_errors", tally.conflicts),
          std::pair("generic_errors", tally.errors)}) {
      page.sample(value, {{"namespace", ns.str()}, {"type", type}});
    }
  }
}

void addSavedCounters(Page& page, const std::map<Symbol, workload::Resources>& totals) {
  page.family("saved_cpu_core_seconds_total", MetricType::Counter, "CPU requests that were really asleep, over time.");
  for (const auto& [ns, total] : totals) page.sample(total.cores, {{"namespace", ns.str()}});
  page.family("saved_memory_byte_seconds_total", MetricType::Counter,
              "Memory requests that were really asleep, over time.");
  for (const auto& [ns, total] : totals) page.sample(total.bytes, {{"namespace", ns.str()}});
  page.family("saved_resource_seconds_total", MetricType::Counter,
              "Extended resources, load balancers and hourly-cost that were really asleep, over time.");
  for (const auto& [ns, total] : totals) addOthers(page, ns, total);
}

void addNoticeGauges(Page& page, const Reconciler& reconciler) {
  page.family("next_sleep_timestamp_seconds", MetricType::Gauge,
              "When something in the namespace is next due to sleep, without overtime.");
  for (const auto& [ns, time] : reconciler.nextSleeps())
    page.sample(time.time_since_epoch().count(), {{"namespace", ns.str()}});
  page.family("late_morning", MetricType::Gauge, "1 for an hour after a scheduled wake was not ready in time.");
  for (const auto& [ns, morning] : reconciler.mornings().late())
    page.sample(1, {{"namespace", ns.str()}, {"cause", morning.cause.str()}});
}

void addCounter(Page& page, const Reporter& reporter, std::uint64_t Reporter::Counters::* counter) {
  for (const auto& [ns, counters] : reporter.counters()) {
    if (counters.*counter > 0) page.sample(counters.*counter, {{"namespace", ns.str()}});
  }
}

void addActivatorStats(Page& page, const SleepHook::Stats& stats, const Reporter& reporter,
                       prometheus::ClientMetric served) {
  using enum MetricType;
  page.family("activator_wakes_total", Counter, "Times that a request or a click woke something.");
  addCounter(page, reporter, &Reporter::Counters::wakesByVisitors);
  page.family("activator_services", Gauge, "Services that lead to this instance.").sample(stats.services);
  page.family("activator_held_connections", Gauge, "Connections that wait for a pod.").sample(stats.held);
  page.family("activator_joined_connections", Gauge, "Connections that are joined to a pod.").sample(stats.joined);
  page.family("activator_unserved_connections_total", Counter, "Connections that reached no pod, by reason.");
  for (const auto& [reason, count] :
       {std::pair("ignored", stats.ignored), std::pair("limit", stats.refused), std::pair("timeout", stats.timedOut)}) {
    page.sample(count, {{"reason", reason}});
  }
  page.family("activator_time_to_serve_seconds", Histogram, "From a connection's arrival until it is joined to a pod.")
      .add(std::move(served));
}

}  // namespace

Metrics::Metrics()
    : lateness_(std::make_unique<prometheus::Histogram>(
          prometheus::Histogram::BucketBoundaries{0.025, 0.1, 0.25, 1, 5, 15, 60, 120, 300, 900})),
      served_(std::make_unique<prometheus::Histogram>(
          prometheus::Histogram::BucketBoundaries{0.1, 1, 2.5, 5, 10, 20, 30, 60, 120})),
      timeToReady_(std::make_unique<prometheus::Histogram>(
          prometheus::Histogram::BucketBoundaries{10, 30, 60, 120, 300, 600, 900, 1800, 3600})) {}
Metrics::~Metrics() = default;

void Metrics::observeLateness(double seconds) { lateness_->Observe(seconds); }

void Metrics::observeServed(double seconds) { served_->Observe(seconds); }

void Metrics::observeMorning(Seconds timeToReady) { timeToReady_->Observe(static_cast<double>(timeToReady.count())); }

void Metrics::observeFiles(const PublishedSettings& settings) {
  for (const auto& name : settings.files.names()) rejectedByFile_[name] = false;
  for (const auto& file : settings.rejected) rejectedByFile_[file.name] = true;
}

std::string Metrics::render(const Reconciler& reconciler, const kube::Client& client, bool leading, bool dryRun,
                            std::optional<bool> queryWorks) const {
  using enum MetricType;
  const auto& stats = reconciler.stats();
  Page page;
  // A standby stays out of these, so that a sum over the replicas counts each unit once.
  if (leading) addNamespaceGauges(page, tallyByNamespace(reconciler, client.loop().instant(), dryRun), dryRun);
  if (leading) addSavedCounters(page, reconciler.meter().totals());
  if (leading && !dryRun) addNoticeGauges(page, reconciler);
  page.family("cycle_duration_seconds", Gauge, "How long the latest round of decisions took.")
      .sample(stats.lastPassSeconds);
  page.family("cycle_executions_total", Counter, "Rounds of decisions, each caused by a change or a schedule edge.")
      .sample(stats.passes);
  page.family("decisions_total", Counter, "Decisions about single units.").sample(stats.decisions);
  page.family("writes_total", Counter, "Patches that the API server accepted.").sample(stats.writes);
  page.family("queued_writes", Gauge, "Units that are waiting for a write.").sample(reconciler.queued());
  page.family("write_concurrency", Gauge, "Writes allowed at once; overload lowers it.")
      .sample(reconciler.writer().limit());
  page.family("edge_lateness_seconds", Histogram, "From a schedule edge to the write that it called for.")
      .add(lateness_->Collect());
  page.family("time_to_ready_seconds", Histogram,
              "From the first write of a namespace's scheduled wake until all of it is ready.")
      .add(timeToReady_->Collect());
  page.family("leader", Gauge, "1 if this instance is the one that writes.").sample(leading);
  page.family("synced", Gauge, "1 once the cluster has been read.").sample(reconciler.synced());
  page.family("file_rejected", Gauge, "1 while a settings file is broken, and its last good content is in use.");
  for (const auto& [name, rejected] : rejectedByFile_) page.sample(rejected, {{"file", name}});
  page.family("events_dropped_total", Counter, "Events that could not be posted.")
      .sample(reconciler.events().dropped());

  if (const auto* sleepHook = reconciler.sleepHook())
    addActivatorStats(page, sleepHook->stats(), reconciler.reporter(), served_->Collect());
  if (queryWorks) page.family("activity_query_up", Gauge, "0 while the activity query fails.").sample(*queryWorks);
  page.family("fights_total", Counter,
              "Times that the daemon stopped retrying because another controller kept undoing its change.");
  addCounter(page, reconciler.reporter(), &Reporter::Counters::fights);
  auto counts = client.statusCounts();
  counts.try_emplace(0, 0);
  page.family("api_requests_total", Counter, "Requests to the API server, by status; 0 is no reply.");
  for (const auto& [code, count] : counts) page.sample(count, {{"code", std::to_string(code)}});
  page.family("api_errors_total", Counter, "Requests that got no reply, or an error other than 404, 409 and 410.");
  for (const auto& [code, count] : counts) {
    const bool routine = code == net::status::notFound || code == net::status::conflict || code == net::status::gone;
    if (code == 0 || (code >= 400 && !routine)) page.sample(count, {{"code", std::to_string(code)}});
  }
  return std::move(page).text();
}

}  // namespace downscaler::controller
