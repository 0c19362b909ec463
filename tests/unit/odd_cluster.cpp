#include "odd_cluster.hpp"

#include <fmt/core.h>

#include "downscaler/support/json_writer.hpp"
#include "downscaler/workload/saved_state.hpp"

namespace downscaler::simulator {
namespace {

using Words = std::vector<std::string>;
using policy::Key;

struct OddKind {
  std::string plural;
  std::string apiVersion;
  std::string kind;
  Words specs;
};

const std::vector<OddKind>& oddKinds() {
  const std::string pods =
      R"("template":{"metadata":{"labels":{"app":"a"}},"spec":{"containers":[{"resources":{"requests":{"cpu":"1"}}}]}})";
  const Words counts{R"({"replicas":3,)" + pods + "}", R"({"replicas":0,)" + pods + "}", "{" + pods + "}",
                     R"({"replicas":1})"};
  static const std::vector<OddKind> kinds{
      {"deployments", "apps/v1", "Deployment", counts},
      {"statefulsets",
       "apps/v1",
       "StatefulSet",
       {counts[0], R"({"replicas":2,"persistentVolumeClaimRetentionPolicy":{"whenScaled":"Delete"}})"}},
      {"daemonsets", "apps/v1", "DaemonSet", {counts[2]}},
      {"rollouts",
       "argoproj.io/v1alpha1",
       "Rollout",
       {counts[0], R"({"workloadRef":{"kind":"Deployment","name":"b"}})"}},
      {"cronjobs", "batch/v1", "CronJob", {R"({"suspend":false})", R"({"suspend":true})", "{}"}},
      {"jobs", "batch/v1", "Job", {counts[2]}},
      {"poddisruptionbudgets",
       "policy/v1",
       "PodDisruptionBudget",
       {R"({"minAvailable":"50%"})", R"({"maxUnavailable":1})", "{}"}},
      {"services",
       "v1",
       "Service",
       {R"({"type":"LoadBalancer","ports":[{"port":80,"nodePort":30080}]})", R"({"selector":{"app":"a"}})"}},
      {"ingresses", "networking.k8s.io/v1", "Ingress", {R"({"ingressClassName":"public"})", "{}"}},
      {"scaledjobs", "keda.sh/v1alpha1", "ScaledJob", {"{}"}},
      {"prometheuses", "monitoring.coreos.com/v1", "Prometheus", {R"({"replicas":2})", "{}"}},
      {"clusters", "postgresql.cnpg.io/v1", "Cluster", {R"({"instances":3})", "{}"}},
      {"postgresqls", "acid.zalan.do/v1", "postgresql", {R"({"numberOfInstances":2})", "{}"}},
      {"pods", "v1", "Pod", {"{}"}},
  };
  return kinds;
}

Words valuesFor(Key key) {
  switch (key) {
    case Key::Exclude:
    case Key::ForceUptime:
    case Key::ForceDowntime:
    case Key::UpscaleExcluded:
    case Key::ScaleChildren:
    case Key::AllowVolumeDeletion:
      return {"true", "false"};
    case Key::DowntimeReplicas:
    case Key::DowntimeMaxReplicas:
    case Key::PeakReplicas:
      return {"0", "1", "7", "50%", "keep"};
    case Key::ExcludeUntil:
    case Key::WakeUntil:
    case Key::SleepUntil:
    case Key::PausedUntil:
    case Key::LastRequest:
    case Key::LastActive:
      return {"2027-01-08T11:00:00Z", "2027-01-08T13:00:00Z", "2027-01-10", "2031-01-01", "forever"};
    case Key::WakeAfter:
      return {"deploy/a", "sts/b, deploy/c", "hpa/a", "pod/a", "ns/shop"};
    case Key::Holidays:
      return {"01-08", "2027-01-09..2027-01-12"};
    case Key::Schedule:
      return {"office"};
    case Key::Uptime:
    case Key::Downtime:
    case Key::UpscalePeriod:
    case Key::DownscalePeriod:
    case Key::Peak:
      return {"always", "never", "Mon-Fri 08:00-18:00 UTC", "Mon-Sun 20:00-06:00 Europe/Berlin"};
    default:
      return {"0", "10m", "2d", "off"};
  }
}

class OddBuilder {
 public:
  explicit OddBuilder(Simulation& simulation) : simulation_(simulation), chance_(simulation.loop) {}

  void build() {
    chooseFlags();
    simulation_.apply("customresourcedefinitions//scaledobjects.keda.sh", "{}");
    for (const std::string ns : {"shop", "lab"}) {
      if (!chance_.oneIn(8)) addNamespace(ns);
      for (auto count = chance_.between(2, 7); count > 0; --count) addWorkload(ns);
      for (auto count = chance_.between(1, 3); count > 0; --count) addAutoscaler(ns);
    }
    if (chance_.oneIn(3)) {
      add({"pods", "v1", "Pod"}, "lab", "runner", "{}");
      set("pods/lab/runner", "downscaler/force-uptime", "true");
    }
    if (chance_.oneIn(2)) add({"configmaps", "v1", "ConfigMap"}, "downscaler", "downscaler-control", "{}");
    if (chance_.oneIn(3)) {
      add({"validatingwebhookconfigurations", "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"}, "",
          "guard", "{}");
      simulation_.apply("validatingwebhookconfigurations//guard",
                        R"({"webhooks":[{"clientConfig":{"service":{"namespace":"shop","name":"a"}},
                            "rules":[{"operations":["*"],"apiGroups":["*"],"resources":["*"]}]}]})");
    }
  }

  void disturb() {
    for (const auto& entry : Store::Snapshot(simulation_.store.snapshot()).objects) {
      if (!entry.second->object.get("kind").empty() && chance_.oneIn(4)) {
        if (chance_.oneIn(2)) {
          simulation_.store.erase(entry.first);
        } else {
          annotateAtRandom(entry.first);
        }
      }
    }
  }

 private:
  template <typename Item>
  Item anyOf(const std::vector<Item>& items) {
    return items.at(chance_.randomBelow(items.size()));
  }
  std::string anyName() { return anyOf(Words{"a", "b", "c"}); }

  void chooseFlags() {
    auto& flags = simulation_.flags;
    flags.included = "deployments";
    for (const auto& kind : oddKinds()) {
      if (kind.plural != "pods" && !chance_.oneIn(3)) flags.included += "," + kind.plural;
    }
    flags.included += anyOf(Words{"", "", ",horizontalpodautoscalers", ",scaledobjects"});
    flags.config.globals[Key::Downtime] = {.text = anyOf(Words{"always", "always", "Mon-Fri 18:00-24:00 UTC"}),
                                           .name = "--default-downtime"};
    flags.config.explicitInclude = chance_.oneIn(10);
    if (chance_.oneIn(3)) return;
    simulation_.setPolicy(fmt::format(
        "{{schedules: {{office: {{uptime: Mon-Fri 08:00-18:00 UTC}}}}, rules: [{{name: one, namespaces: '{}', {}}}]}}",
        anyOf(Words{"shop", ".*"}),
        anyOf(Words{"locked: true", "locked: true, allow: [uptime], maxOptOut: 1d", "maxOptOut: 1h",
                    "set: {wake-after: deploy/a, idle-after: 1h}", "set: {exclude: true}"})));
  }

  void set(const Id& id, std::string_view key, const std::string& value) {
    simulation_.apply(id, json::Node::object().setAt({"metadata", "annotations", std::string(key)}, value).dump());
  }

  void annotateAtRandom(const Id& id) {
    const auto key = anyOf(policy::allAnnotations());
    const auto value = chance_.oneIn(6)
                           ? anyOf(Words{"", "tomorrow", "-1", "99999999999999999999", "Mon 25:00-26:00 Mars/Base"})
                           : anyOf(valuesFor(*policy::keyOf(key)));
    set(id, chance_.oneIn(10) ? key.substr(0, key.size() - 1) : key, value);
  }

  void addSavedState(const Id& id) {
    namespace state = workload::state;
    set(id, state::original, anyOf(Words{"3", "3", "3", "0", "-1", "null", "LoadBalancer", "many"}));
    if (chance_.oneIn(2)) return;
    set(id, anyOf(std::vector(state::keys.begin(), state::keys.end())),
        anyOf(Words{"5", "{}", R"({"value":0,"target":"a","targetReplicas":4})",
                    R"({"value":1,"second":1,"reverts":{"helm":2}})", "2027-01-08T11:59:00Z"}));
  }

  Id add(const OddKind& kind, const std::string& ns, const std::string& name, const std::string& spec) {
    auto id = idOf(kind.plural, ns, name);
    simulation_.apply(id,
                      fmt::format(R"({{"apiVersion":"{}","kind":"{}","spec":{}}})", kind.apiVersion, kind.kind, spec));
    for (auto count = chance_.between(-1, 3); count > 0; --count) annotateAtRandom(id);
    return id;
  }

  void addNamespace(const std::string& name) {
    const auto id = add({"namespaces", "v1", "Namespace"}, "", name, "{}");
    if (chance_.oneIn(4)) set(id, "downscaler/paused-until", "2027-01-08T12:30:00Z");
  }

  void addWorkload(const std::string& ns) {
    const auto kind = chance_.oneIn(3) ? oddKinds().front() : anyOf(oddKinds());
    const auto name = anyName();
    const auto id = add(kind, ns, name, anyOf(kind.specs));
    if (chance_.oneIn(3)) addSavedState(id);
    if (chance_.oneIn(8)) simulation_.apply(id, R"({"metadata":{"labels":{"app.kubernetes.io/name":"karpenter"}}})");
    if (chance_.oneIn(4)) addOwner(id, anyOf(oddKinds()));
  }

  void addOwner(const Id& id, const OddKind& owner) {
    simulation_.apply(
        id, fmt::format(R"({{"metadata":{{"ownerReferences":[{{"apiVersion":"{}","kind":"{}","name":"{}"}}]}}}})",
                        owner.apiVersion, owner.kind, anyName()));
  }

  void addAutoscaler(const std::string& ns) {
    const OddKind hpa{"horizontalpodautoscalers", "autoscaling/v2", "HorizontalPodAutoscaler"};
    const OddKind scaledObject{"scaledobjects", "keda.sh/v1alpha1", "ScaledObject"};
    auto target = chance_.oneIn(3) ? anyOf(oddKinds()) : oddKinds().front();
    if (chance_.oneIn(6))
      target =
          anyOf(std::vector{hpa, {"", "v1", "Namespace"}, {"", "v1", "ConfigMap"}, {"", "example.com/v1", "Widget"}});
    const auto reference = fmt::format(R"("scaleTargetRef":{{"apiVersion":"{}","kind":"{}","name":"{}"}})",
                                       target.apiVersion, target.kind, anyName());

    const bool isHpa = !chance_.oneIn(3);
    const auto bounds = isHpa ? anyOf(Words{R"("minReplicas":2,"maxReplicas":9)", R"("minReplicas":0,"maxReplicas":1)",
                                            R"("maxReplicas":1)"})
                              : anyOf(Words{R"("minReplicaCount":2)", R"("idleReplicaCount":0)"});
    const auto id = add(isHpa ? hpa : scaledObject, ns, anyName(), fmt::format("{{{},{}}}", reference, bounds));
    if (chance_.oneIn(2)) addSavedState(id);
    if (isHpa && chance_.oneIn(6)) addOwner(id, scaledObject);
    if (!isHpa && chance_.oneIn(3)) set(id, "autoscaling.keda.sh/paused-replicas", anyOf(Words{"0", "2", "some"}));
  }

  Simulation& simulation_;
  VirtualLoop& chance_;
};

}  // namespace

void createOddCluster(Simulation& simulation) { OddBuilder(simulation).build(); }

void disturb(Simulation& simulation) { OddBuilder(simulation).disturb(); }

std::string dumpOf(const Simulation& simulation) {
  Words objects;
  for (const auto& entry : simulation.store.snapshot().objects) {
    if (!entry.second->object.get("kind").empty()) objects.push_back(entry.second->json);
  }
  return fmt::format(R"({{"kind":"List","items":[{}]}})", text::join(objects, ","));
}

}  // namespace downscaler::simulator
