#include "downscaler/operations/override.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/operations/names.hpp"
#include "downscaler/plan/savings.hpp"
#include "downscaler/support/json_writer.hpp"
#include "downscaler/workload/decode.hpp"

namespace downscaler::operations {
namespace {

namespace status = net::status;
using json::Node;
using policy::annotationOf;
using policy::Key;

struct Object {
  const workload::Kind* kind = nullptr;
  Symbol ns;
  std::string name;
  bool mayBeRefused = false;  ///< It is of a kind that may not even be included.

  [[nodiscard]] bool isNamespace() const { return kind->plural == "namespaces"; }
  [[nodiscard]] bool isControl() const { return kind->plural == "configmaps"; }
};

class Submission {
 public:
  Submission(Lookup& lookup, const Override& request) : lookup_(lookup), request_(request) {}

  std::vector<Annotated> run() && {
    const auto objects = chosenObjects();
    if (request_.until && request_.key != Key::SleepUntil && !request_.wholeCluster) checkLimits(objects);
    if (request_.until && !request_.dryRun && requester_.empty()) requester_ = ownName(client_);
    for (const auto& object : objects) {
      if (annotate(object) == status::forbidden && object.isNamespace()) annotateWorkloadsIn(object.ns);
    }
    return std::move(results_);
  }

 private:
  /// Whether it takes the place of what was asked under that key.
  [[nodiscard]] bool withdraws(Key key) const {
    const bool opposed = key != Key::PausedUntil && request_.key != Key::PausedUntil;
    return key == request_.key || (opposed && (request_.until || request_.cancelsBoth));
  }

  const std::vector<Choice>& choices() {
    if (!choices_) readForOverride(lookup_, request_);
    return choices_ ? *choices_ : choices_.emplace(lookup_.choices());
  }

  /// In one namespace, or with an empty name in all that were chosen.
  std::vector<Object> workloadsIn(const Symbol& ns) {
    std::vector<Object> objects;
    for (const auto& [unit, settings] : choices()) {
      const auto& record = unit.subject();
      const bool asleep = plan::isAsleep(unit);
      const bool relevant = !record.finished && settings->planner.decide(unit, now_).relevant;
      const bool hasIt = record.revivedOverride || std::ranges::any_of(overrideKeys, [&](Key key) {
                           return withdraws(key) && lookup(record.settings, annotationOf(key));
                         });
      if ((!ns.empty() && unit.key.ns != ns) ||
          !(request_.until ? asleep || relevant : hasIt || (ns.empty() && relevant)))
        continue;
      objects.push_back({record.kind, record.key.ns, record.key.name,
                         record.kind->optional && !asleep && record.kind->strategy != workload::Strategy::Count});
    }
    return objects;
  }

  std::vector<Object> chosenObjects() {
    const auto& selection = lookup_.selection();
    std::vector<Object> objects;
    if (request_.wholeCluster) {
      Namespaces places;
      for (const auto& daemon : lookup_.settings().daemons) places.insert(daemon.options.mirror.controlNamespace);
      for (const auto& ns : places)
        objects.push_back({&lookup_.kindOf({"configmaps"}), Symbol(ns), std::string(workload::controlName)});
    } else if (selection.namespaceSelector) {
      const auto& kind = lookup_.kindOf({"namespaces"});
      for (const auto& name : namesOf(client_, kind, "", selection.namespaceSelector->describe()))
        objects.push_back({&kind, Symbol(name), name});
      if (objects.empty()) throw std::runtime_error("no namespace matches the selector");
    } else if (selection.selector) {
      objects = workloadsIn({});
      if (objects.empty()) throw std::runtime_error("no workload matches the selector");
    } else {
      for (const auto& target : selection.targets)
        objects.push_back({&lookup_.kindOf(target),
                           Symbol(target.isNamespace() ? target.name : *selection.namespaces.begin()), target.name});
    }
    return objects;
  }

  void checkLimits(const std::vector<Object>& objects) {
    const auto hasLimits = [](const Settings& daemon) {
      const auto& ruleSet = daemon.config().ruleSet;
      return ruleSet &&
             std::ranges::any_of(ruleSet->rules, [](const auto& rule) { return rule.maxOptOut.has_value(); });
    };
    if (std::ranges::none_of(lookup_.settings().daemons, hasLimits)) return;
    const auto check = [&](const policy::CentralRule* rule, const Symbol& ns) {
      if (rule == nullptr) return;
      limits_[ns] = std::min(limits_.try_emplace(ns, *rule->maxOptOut).first->second, *rule->maxOptOut);
      if (*request_.until <= now_ + *rule->maxOptOut) return;
      throw InputError(fmt::format("rule {} allows at most {} in namespace {} (maxOptOut), so nothing was written",
                                   rule->name, formatDuration(*rule->maxOptOut), ns.view()),
                       "ask for less with --for");
    };
    for (const auto& [unit, settings] : choices()) {
      if (settings->planner.decide(unit, now_).relevant) check(settings->planner.limitOf(unit), unit.key.ns);
    }
    for (const auto& object : objects) {
      if (object.isNamespace() && !limits_.contains(object.ns)) check(lookup_.limitIn(object.ns), object.ns);
    }
  }

  void annotateWorkloadsIn(const Symbol& ns) {
    const auto objects = workloadsIn(ns);
    auto& refusal = results_.back().error;
    if (request_.until == endOfTime) {
      refusal += "; with --for, its workloads can be paused one by one";
    } else if (objects.empty()) {
      refusal += request_.until ? "; and it has no workload that you may list"
                                : "; and none of its workloads has such a request";
    } else {
      results_.pop_back();
      const auto first = results_.size();
      for (const auto& object : objects) annotate(object);
      for (auto index = first; index < results_.size(); ++index) results_[index].forItsNamespace = true;
    }
  }

  [[nodiscard]] std::optional<Annotated::Earlier> earlierWake(const workload::Record& present) const {
    const auto until = endOf(present, Key::WakeUntil);
    if (!request_.until || request_.key == Key::PausedUntil ||
        until <= (request_.key == Key::WakeUntil ? *request_.until : now_))
      return std::nullopt;
    if (const auto limit = limits_.find(present.key.ns); limit != limits_.end() && until > now_ + limit->second)
      return std::nullopt;
    const std::string requester(lookup(present.settings, annotationOf(Key::RequestedBy)).value_or(""));
    const bool someoneElses = requester.empty() || requester != requester_;
    return Annotated::Earlier{*until, requester, request_.key == Key::WakeUntil && someoneElses && !request_.replaces};
  }

  [[nodiscard]] std::string value() const { return request_.until ? formatEnd(*request_.until) : ""; }

  [[nodiscard]] Node annotationsFor(const workload::Record& present) const {
    const auto orNull = [](const std::string& text) { return text.empty() ? Node() : Node(text); };
    auto annotations = Node::object({{annotationOf(request_.key), orNull(value())}});
    for (const auto key : overrideKeys) {
      if (key != request_.key && withdraws(key)) annotations.set(annotationOf(key), {});
    }
    const auto staysInForce = [&](Key key) { return !withdraws(key) && endOf(present, key) > now_; };
    if (request_.until || std::ranges::none_of(overrideKeys, staysInForce))
      annotations.set(annotationOf(Key::RequestedBy), orNull(requester_))
          .set(annotationOf(Key::RequestReason), orNull(request_.reason));
    return annotations;
  }

  kube::Response write(const Object& object, const kube::Resource& resource, const workload::Record& present) {
    const auto query = fmt::format("?fieldManager={}", workload::commandManager);
    auto metadata = Node::object({{"annotations", annotationsFor(present)}});
    if (!present.resourceVersion.empty()) metadata.set("resourceVersion", present.resourceVersion);
    auto response = client_.fetch({.method = "PATCH",
                                   .path = resource.path(object.ns.view(), object.name) + query,
                                   .contentType = "application/merge-patch+json",
                                   .body = Node::object({{"metadata", metadata}}).dump()});
    if (response.status != status::notFound || !object.isControl()) return response;
    if (!request_.until) return {.status = 200, .body = "{}"};
    const auto made = Node::object().mergePatch(Node::object({{"metadata", metadata.set("name", object.name)}}));
    return client_.fetch({.method = "POST", .path = resource.path(object.ns.view()) + query, .body = made.dump()});
  }

  /// Returns the status of the last reply.
  int annotate(const Object& object) {
    constexpr int mostTries = 8;
    if (!resources_.contains(object.kind)) resources_.emplace(object.kind, locate(client_, *object.kind));
    const auto& resource = resources_.at(object.kind);
    Annotated result{.key = {object.ns, workload::typeOf(resource.group, resource.kind), object.name}};
    kube::Response response;
    for (int tries = 0; tries < mostTries && (tries == 0 || response.status == status::conflict); ++tries) {
      // The right to patch is enough, so being refused a look is no error.
      response = client_.fetch({.path = resource.path(object.ns.view(), object.name)});
      const auto present =
          response.ok() ? workload::decode(client_.parse(response.body), *object.kind, {}) : workload::Record{};
      result.earlier = earlierWake(present);
      if (request_.dryRun || (result.earlier && result.earlier->kept)) {
        if (response.status == status::forbidden || (response.status == status::notFound && object.isControl()))
          response = {.status = 200};
        break;
      }
      response = write(object, resource, present);
      if (response.ok() &&
          client_.bodyOf(response)["metadata"]["annotations"][annotationOf(request_.key)].text() != value())
        result.error = "admission does not keep the annotation as we write it";
    }
    if (!response.ok()) result.error = response.describe();
    if (response.status != status::forbidden || !object.mayBeRefused) results_.push_back(std::move(result));
    return response.status;
  }

  Lookup& lookup_;
  const Override& request_;
  kube::Client& client_ = *lookup_.source().client;
  Instant now_ = client_.loop().instant();
  std::string requester_ = request_.until ? request_.requester : "";
  std::optional<std::vector<Choice>> choices_;
  std::map<const workload::Kind*, kube::Resource> resources_;
  std::map<Symbol, Seconds> limits_;  // By namespace.
  std::vector<Annotated> results_;
};

}  // namespace

std::optional<Instant> endOf(const workload::Record& record, Key key) {
  const auto written = text::unquote(lookup(record.settings, annotationOf(key)).value_or(""));
  try {
    if (written.empty()) return std::nullopt;
    return text::equalsIgnoringCase(written, "forever") ? endOfTime : parseTimestamp(written);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::string formatEnd(Instant end) { return end == endOfTime ? "forever" : formatTimestamp(end); }

void readForOverride(Lookup& lookup, const Override& request) {
  lookup.read([&](Settings& settings) {
    auto& mirror = settings.options.mirror;
    mirror.quiet = true;
    mirror.podForceUptime = mirror.podForceUptime && request.key == Key::SleepUntil && request.until;
    if (settings.config().incomplete || !lookup.settings().found()) includeEverything(settings.kinds);
    mirror.alsoRead.insert("statefulsets");
  });
}

std::vector<Annotated> submit(Lookup& lookup, const Override& request) { return Submission(lookup, request).run(); }

}  // namespace downscaler::operations
