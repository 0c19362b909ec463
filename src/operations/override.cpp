#include "downscaler/operations/override.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/operations/load.hpp"
#include "downscaler/operations/names.hpp"
#include "downscaler/plan/replicas.hpp"
#include "downscaler/support/json_writer.hpp"
#include "downscaler/workload/decode.hpp"

namespace downscaler::operations {
namespace {

namespace status = net::status;
using json::Node;

struct Object {
  const workload::Kind* kind = nullptr;
  Symbol ns;
  std::string name;
  bool mayBeRefused = false;  ///< It is of a kind that may not even be included.
  bool forItsNamespace = false;

  [[nodiscard]] bool isNamespace() const { return kind->role == workload::Role::Namespace; }
  [[nodiscard]] bool isControl() const { return kind->role == workload::Role::Control; }
};

void addOnce(std::vector<policy::Override>& wakes, const policy::Override& wake) {
  if (std::ranges::count(wakes, wake) == 0) wakes.push_back(wake);
}

class Submission {
 public:
  Submission(kube::Pipeline& steps, Lookup& lookup, OverrideRequest request, std::vector<Annotated>& results)
      : steps_(steps), lookup_(lookup), request_(std::move(request)), results_(results) {}

  void addSteps() {
    if (request_.requester.empty()) loadOwnName(steps_, request_.requester);
    chooseObjects();
    if (request_.until && !request_.isSleep() && !request_.wholeCluster) {
      steps_.then([this] { needsUnitsForLimits() ? withUnits([this] { checkLimits(); }) : checkLimits(); });
    }
    steps_.then([this] {
      for (const auto& object : objects_) annotate(object);
    });
  }

 private:
  /// Adds a step that needs the Lookup to be loaded.
  void withUnits(net::Task step) {
    steps_.then([this] {
      if (!lookup_.isLoaded()) loadForOverride(steps_, lookup_, request_);
    });
    steps_.then(std::move(step));
  }

  /// In one namespace, or with an empty name in all that were chosen.
  [[nodiscard]] std::vector<Object> workloadsIn(const Symbol& ns) const {
    std::vector<Object> objects;
    for (const auto& [unit, settings] : lookup_.choices(ns)) {
      const auto& record = unit.subject();
      const bool asleep = plan::isAsleep(unit);
      const bool relevant = !record.finished && settings->planner.decide(unit, now_).relevant;
      const bool hasIt =
          !request_.until && (record.revivedOverride || editFor(request_, record, {}, false, now_).withdrawsAnything);
      const bool concerned = request_.until ? asleep || relevant : hasIt || (ns.empty() && relevant);
      const bool mayBeRefused = record.kind->optional && !asleep && record.kind->strategy != workload::Strategy::Count;
      if (concerned) objects.push_back({record.kind, record.key.ns, record.key.name, mayBeRefused, !ns.empty()});
    }
    return objects;
  }

  void chooseObjects() {
    const auto& selection = lookup_.selection();
    if (request_.wholeCluster) {
      Namespaces places;
      for (const auto& daemon : lookup_.settings().daemons) places.insert(daemon.options.mirror.controlNamespace);
      for (const auto& ns : places)
        objects_.push_back({&lookup_.kindOf({"configmaps"}), Symbol(ns), std::string(workload::controlName)});
    } else if (selection.namespaceSelector) {
      const auto& kind = lookup_.kindOf({"namespaces"});
      auto& names = steps_.keep<std::set<std::string>>();
      loadNames(steps_, kind, "", selection.namespaceSelector->describe(), names);
      steps_.then([this, &kind, &names] {
        if (names.empty()) throw std::runtime_error("no namespace matches the selector");
        for (const auto& name : names) objects_.push_back({&kind, Symbol(name), name});
      });
    } else if (selection.selector) {
      withUnits([this] {
        objects_ = workloadsIn({});
        if (objects_.empty()) throw std::runtime_error("no workload matches the selector");
      });
    } else {
      for (const auto& target : selection.targets)
        objects_.push_back({&lookup_.kindOf(target),
                            Symbol(target.isNamespace() ? target.name : *selection.namespaces.begin()), target.name});
    }
  }

  [[nodiscard]] bool needsUnitsForLimits() const {
    const bool anyRuleHasALimit = std::ranges::any_of(lookup_.settings().daemons, [](const Settings& daemon) {
      const auto& ruleSet = daemon.config().ruleSet;
      return ruleSet &&
             std::ranges::any_of(ruleSet->rules, [](const auto& rule) { return rule.maxOptOut.has_value(); });
    });
    return std::ranges::any_of(objects_, [&](const Object& object) {
      return lookup_.statusesIn(object.ns).empty() ? anyRuleHasALimit : !object.isNamespace();
    });
  }

  void checkLimits() {
    for (const auto& object : objects_) {
      if (limits_.contains(object.ns)) continue;
      const auto& limit = limits_[object.ns] = lookup_.limitIn(object.ns);
      if (!limit || *request_.until <= request_.from.value_or(now_) + limit->longest) continue;
      throw InputError(fmt::format("rule {} allows at most {} in namespace {} (maxOptOut), so nothing was written",
                                   limit->rule, formatDuration(limit->longest), object.ns.view()),
                       "ask for less with --for");
    }
  }

  [[nodiscard]] bool cancelsAbsentWakeIn(const Symbol& ns) const {
    if (request_.until || request_.action != policy::Action::Wake || lookup_.choices(ns).empty()) return false;
    const auto* record = lookup_.findNamespace(ns);
    return record == nullptr || !editFor(request_, *record, {}, false, now_).withdrawsAnything;
  }

  void annotateWorkloadsIn(const Symbol& ns) {
    const auto objects = workloadsIn(ns);
    auto& refusal = results_.back().error;
    if (request_.until == endOfTime) {
      refusal += "; with --for, its workloads can be paused one by one";
    } else if (objects.empty() && cancelsAbsentWakeIn(ns)) {
      refusal.clear();  // A CI job's clean-up must not fail because there is nothing to clean.
      results_.back().lackedIt = true;
      results_.back().wasUnread = lookup_.findNamespace(ns) == nullptr;
    } else if (objects.empty()) {
      refusal = request_.until ? refusal + "; and it has no workload that you may list"
                               : "you may not change the Namespace, and none of its workloads has such an override; "
                                 "`downscaler status` lists those that are in force";
    } else {
      results_.pop_back();
      for (const auto& object : objects) annotate(object);
    }
  }

  [[nodiscard]] kube::Request writeFor(const Object& object, const Tags& changes, const workload::Record& present,
                                       bool create) const {
    const auto path =
        fmt::format("{}?fieldManager={}", resources_.at(object.kind).path(object.ns.view(), create ? "" : object.name),
                    workload::commandManager);
    auto body = Node::object();
    for (const auto& [key, value] : changes)
      body.setAt({"metadata", "annotations", key.str()}, value.empty() ? Node() : Node(value.view()));
    if (!present.resourceVersion.empty()) body.setAt({"metadata", "resourceVersion"}, present.resourceVersion);
    if (!create)
      return {.method = "PATCH", .path = path, .contentType = "application/merge-patch+json", .body = body.dump()};
    // Merging leaves the nulls out.
    return {.method = "POST",
            .path = path,
            .body = Node::object().mergePatch(body.setAt({"metadata", "name"}, object.name)).dump()};
  }

  std::optional<kube::Request> nextWrite(const Object& object, const kube::Response& read) {
    const auto present = read.ok() ? workload::decode(client_.parse(read.body), *object.kind, {}) : workload::Record{};
    const bool create = read.status == status::notFound && object.isControl();
    result_ = {editFor(request_, present, limits_[object.ns], object.forItsNamespace, now_)};
    if (result_.refusal) throw InputError(*result_.refusal);
    result_.lackedIt = read.ok() && !request_.id.empty() && !request_.until && !result_.withdrawsAnything;
    result_.forItsNamespace = object.forItsNamespace;
    result_.wasAsleep = present.hasOriginals();
    if (present.revivedOverride) removeRevived(client_.bodyOf(read)["metadata"]["annotations"], present);
    if (!request_.mayEndWake && !read.ok()) throw std::runtime_error(read.describe());
    const auto isUnnamed = [](const policy::Override& wake) { return wake.isPersonal() || wake.byHand; };
    if (!request_.mayEndWake && (std::ranges::any_of(wakesOn(present, now_), isUnnamed) || !request_.id.empty()))
      throw WakeInForce("a wake is in force");
    if (!request_.dryRun && !result_.kept && (request_.until || !create))
      return writeFor(object, result_.changes, present, create);
    // The right to patch is enough, so being refused a look is no error.
    addResult(object, read.ok() || read.status == status::forbidden || create ? "" : read.describe());
    return std::nullopt;
  }

  /// The record leaves out what a rollback has brought back.
  void removeRevived(json::View annotations, const workload::Record& present) {
    annotations.forEachMember([&](std::string_view annotation, json::View /*value*/) {
      if (policy::keyOf(annotation) && !lookup(present.settings, annotation) && !lookup(result_.changes, annotation))
        result_.changes.push_back({Symbol(annotation), {}});
    });
  }

  void written(const Object& object, const kube::Response& response) {
    if (response.ok()) {
      const bool kept =
          client_.bodyOf(response)["metadata"]["annotations"][result_.changes.front().key.view()].text() ==
          result_.changes.front().value.view();
      return addResult(object, kept ? "" : "admission does not keep the annotation as it was written");
    }
    const bool forbidden = response.status == status::forbidden;
    if (!forbidden || !object.mayBeRefused) addResult(object, response.describe());
    if (forbidden && object.isNamespace()) withUnits([this, ns = object.ns] { annotateWorkloadsIn(ns); });
  }

  void addResult(const Object& object, std::string error) {
    const auto& resource = resources_.at(object.kind);
    result_.key = {resource.namespaced || object.isNamespace() ? object.ns : Symbol(),
                   workload::typeOf(resource.group, resource.kind), object.name};
    result_.error = std::move(error);
    results_.push_back(result_);
  }

  void annotate(const Object& object) {
    if (!resources_.contains(object.kind)) locate(steps_, *object.kind, resources_[object.kind]);
    steps_.then([this, object] {
      steps_.update(resources_.at(object.kind).path(object.ns.view(), object.name),
                    std::bind_front(&Submission::nextWrite, this, object),
                    std::bind_front(&Submission::written, this, object));
    });
    const bool onlyAdds = request_.isWake() && !request_.replaces && request_.ends.empty();
    if (!object.isNamespace() || onlyAdds || request_.action == policy::Action::Pause) return;
    steps_.then([this, ns = object.ns] {
      if (results_.empty() || results_.back().forItsNamespace || !results_.back().error.empty()) return;
      withUnits([this, ns] { withdrawCopiesIn(ns); });
    });
  }

  /// Adds what it ends, and what it leaves, to the Namespace's result.
  void withdrawCopiesIn(const Symbol& ns) {
    for (const auto& choice : lookup_.choices(ns)) {
      const auto& record = choice.unit.subject();
      const Object object{record.kind, ns, record.key.name};
      const auto edit = withdrawCopies(request_, record, now_);
      const auto note = [this, record, edit](bool isDone) {
        auto& result = results_.back();
        for (const auto& wake : wakesOn(isDone ? withChanges(record, edit.changes) : record, now_)) {
          if (wake.reachesNamespace) addOnce(result.otherWakes, wake);
        }
        if (!isDone || edit.changes.empty()) return;
        for (const auto& wake : edit.ended) addOnce(result.ended, wake);
        result.lackedIt = false;
        result.withdrawnCopies.emplace(record.key, edit.changes);
      };
      if (edit.changes.empty() || request_.dryRun) {
        note(true);
        continue;
      }
      if (!resources_.contains(object.kind)) locate(steps_, *object.kind, resources_[object.kind]);
      steps_.then([this, object, changes = edit.changes, note] {
        steps_.fetch(writeFor(object, changes, {}, false), [note](const kube::Response& reply) { note(reply.ok()); });
      });
    }
  }

  kube::Pipeline& steps_;
  Lookup& lookup_;
  OverrideRequest request_;
  std::vector<Annotated>& results_;
  kube::Client& client_ = *lookup_.source().client;
  Instant now_ = client_.loop().instant();
  std::vector<Object> objects_;
  Annotated result_;  // For the object that is being written.
  std::map<const workload::Kind*, kube::Resource> resources_;
  std::map<Symbol, std::optional<plan::OptOutLimit>> limits_;  // By namespace.
};

}  // namespace

void submit(kube::Pipeline& steps, Lookup& lookup, const OverrideRequest& request, std::vector<Annotated>& results) {
  steps.keep<Submission>(steps, lookup, request, results).addSteps();
}

}  // namespace downscaler::operations
