#include "feed.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "downscaler/kube/url.hpp"
#include "downscaler/support/error.hpp"

namespace downscaler::controller {
namespace {

namespace status = kube::status;
using kube::Millis;

Seconds retryPeriod(Need need) { return Seconds(need == Need::Required ? 30 : 300); }

bool isNamespaces(const workload::Kind& kind) { return kind.plural == "namespaces"; }

std::string_view consequenceOf(const workload::Kind& kind) {
  if (kind.plural == "pods") return "force-uptime on pods has no effect (--pod-force-uptime=false ends this warning)";
  if (kind.strategy == workload::Strategy::Bounds) return "no replicas are put down there, since an HPA may be hidden";
  return kind.included ? "they are left alone" : "what depends on them is not put down";
}

}  // namespace

Feed::Feed(const FeedContext& context, workload::Kind& kind, Need need)
    : context_(context), kind_(kind), need_(need), timer_(context.client.loop()) {
  resource_ = {.group = kind.group, .plural = kind.plural, .kind = kind.name, .namespaced = !isNamespaces(kind)};
  if (kind.strategy == workload::Strategy::ReadOnly) {
    timer_.after(Millis(0), [this] { startSlices(); });
  } else {
    discover();
  }
}

Coverage Feed::coverage(std::string_view ns) const {
  if (discovery_ != Coverage::Read) return discovery_;
  const auto found =
      context_.namespaces.empty() ? slices_.begin() : std::ranges::lower_bound(slices_, ns, {}, &Slice::ns);
  return found == slices_.end() ? Coverage::Unreadable : found->coverage;
}

bool Feed::pending() const {
  return discovery_ == Coverage::Pending ||
         (discovery_ == Coverage::Read &&
          std::ranges::find(slices_, Coverage::Pending, &Slice::coverage) != slices_.end());
}

void Feed::settle(Coverage& place, Coverage coverage) {
  const auto before = std::exchange(place, coverage);
  if (before != coverage) context_.host.coverageChanged(before == Coverage::Unreadable && coverage == Coverage::Read);
}

void Feed::lookAgain() {
  if (!absent()) return;
  eagerLooks_ = 4;  // Discovery lags a moment behind the definition.
  discover();
}

void Feed::retryUnreadable() {
  for (auto& slice : slices_) {
    if (slice.coverage != Coverage::Unreadable || discovery_ != Coverage::Read) continue;
    slice.coverage = Coverage::Pending;
    slice.reflector->start();
  }
}

void Feed::discover() {
  if (std::exchange(discovering_, true)) return;
  timer_.cancel();
  kube::discover(context_.client, resource_, [this](const kube::Discovered& found) {
    discovering_ = false;
    discovered(found);
  });
}

void Feed::discovered(const kube::Discovered& found) {
  if (found.failure) {
    const bool gaveUp = givesUp("look up " + kind_.resource(), *found.failure, ++failures_, lastReport_);
    if (context_.watch || !gaveUp) {
      timer_.after(std::max<Millis>(found.failure->retryAfter, kube::backoff(failures_, Millis(400), Seconds(10))),
                   [this] { discover(); });
    }
    if (gaveUp) settle(discovery_, Coverage::Unreadable);
    return;
  }
  failures_ = 0;
  if (!found.resource) return notServed();
  resource_ = *found.resource;
  // An autoscaler's target may turn out to be a kind that is included by its plural, and has a feed.
  const auto* row = context_.kinds.named(workload::typeOf(resource_.group, resource_.plural).view());
  if (row != nullptr && row != &kind_) return settle(discovery_, Coverage::Absent);
  kind_.name = resource_.kind;
  if (!resource_.namespaced || (kind_.fieldFromDefinition && !resource_.scalable)) {
    reportOnce(
        kind_.resource() + (resource_.namespaced ? " has no scale subresource; name its field in --kinds-file"
                                                 : " is not namespaced, and only namespaced resources can sleep"),
        lastReport_);
    discovery_ = Coverage::Pending;
    return notServed();
  }
  kind_.fieldFromDefinition ? readDefinition() : startSlices();
}

void Feed::notServed() {
  if (need_ == Need::Required && lastReport_.empty()) {
    reportOnce(fmt::format("the cluster has no {}; it is skipped until its definition is installed", kind_.resource()),
               lastReport_, false);
  }
  settle(discovery_, Coverage::Absent);
  if (!context_.watch) return;
  const auto delay = eagerLooks_ > 0 ? Millis(4000) / (1U << --eagerLooks_) : Millis(retryPeriod(need_));
  timer_.after(delay, [this, eager = delay < retryPeriod(need_)] {
    (eager || !context_.host.watchesDefinitions()) ? discover() : notServed();
  });
}

void Feed::readDefinition() {
  discovering_ = true;
  const auto path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/" + kube::escape(kind_.resource());
  context_.client.send({.path = path}, [this](const kube::Response& response) {
    discovering_ = false;
    try {
      if (response.ok()) context_.kinds.learnDefinition(context_.client.parse(response.body));
    } catch (const InputError& error) {
      return discovered({.failure = kube::Response{.error = error.what()}});
    }
    if (response.status == status::forbidden) {
      reportOnce(
          fmt::format(
              "missing permission to get customresourcedefinitions, so the count of {} is taken to be spec.replicas; "
              "if it is not, name it in --kinds-file",
              kind_.resource()),
          lastReport_, false);
    } else if (!response.ok() && response.status != status::notFound) {
      return discovered({.failure = response});
    }
    startSlices();
  });
}

kube::Collection Feed::collectionFor(const std::string& ns) const {
  kube::Collection collection{.path = resource_.path(ns),
                              .metadataOnly = kind_.strategy == workload::Strategy::ReadOnly};
  if (isNamespaces(kind_) && !ns.empty()) collection.fieldSelector = "metadata.name=" + ns;
  if (kind_.plural == "pods") collection.fieldSelector = "status.phase!=Succeeded,status.phase!=Failed";
  return collection;
}

void Feed::startSlices() {
  slices_.clear();
  for (const auto& ns : context_.namespaces) slices_.push_back({.ns = ns});
  if (slices_.empty()) slices_.emplace_back();
  for (auto& slice : slices_) {
    kube::Reflector::Handlers handlers{
        .onListBegin = [&slice] { ++slice.listing; },
        .onObject = [this, &slice](json::View object) { context_.cache.seen(kind_, object, slice.listing); },
        .onDelete = [this](json::View object) { context_.cache.seenDeleted(kind_, object); },
        .onListEnd =
            [this, &slice] {
              context_.cache.sweep(kind_, Symbol(slice.ns), slice.listing);
              settle(slice.coverage, Coverage::Read);
            },
        .onFailure = [this, &slice](kube::Verb verb, const kube::Response& response,
                                    unsigned failures) { failed(slice, verb, response, failures); }};
    slice.reflector = std::make_unique<kube::Reflector>(
        context_.client, collectionFor(slice.ns), std::move(handlers),
        kube::Reflector::Options{.watch = context_.watch,
                                 .longestWaitWhenForbidden = retryPeriod(isNamespaces(kind_) ? Need::Quiet : need_)});
    slice.reflector->start();
  }
  lastReport_.clear();
  settle(discovery_, Coverage::Read);
}

void Feed::failed(Slice& slice, kube::Verb verb, const kube::Response& response, unsigned failures) {
  if (response.status == status::notFound && kind_.strategy != workload::Strategy::ReadOnly) return vanished();
  const bool listing = verb == kube::Verb::List;
  const auto what =
      fmt::format("{} {} in {}", listing ? "list" : "watch", workload::typeOf(resource_.group, resource_.plural).view(),
                  slice.ns.empty() ? "all namespaces" : "namespace " + slice.ns);
  if (response.status == status::forbidden) {
    // Namespaces are then fetched one by one, which has warnings of its own.
    if (!isNamespaces(kind_)) {
      reportOnce(fmt::format("missing permission to {}; {}", what,
                             listing ? consequenceOf(kind_) : "they are listed again from time to time"),
                 slice.lastReport);
    }
  } else if (!givesUp(what, response, failures, slice.lastReport) || slice.coverage == Coverage::Read) {
    return;
  }
  if (!context_.watch) slice.reflector->stop();
  if (listing) settle(slice.coverage, Coverage::Unreadable);
}

void Feed::vanished() {
  for (auto& slice : slices_) slice.reflector->stop();
  context_.cache.sweep(kind_, {}, 0);
  notServed();
  // Another version may be served in its place.
  if (context_.watch) timer_.after(Seconds(1), [this] { discover(); });
}

bool Feed::givesUp(const std::string& what, const kube::Response& response, unsigned failures,
                   std::string& lastReport) {
  constexpr unsigned failuresBeforeGoingOn = 5;
  const bool final = !context_.watch && kube::isFinal(response, failures);
  const bool outage =
      response.status == status::unauthorized || (response.status == 0 && !context_.host.serverAnswers());
  if (outage || (final && isNamespaces(kind_))) {
    context_.host.reportOutage(response, final);
    return false;
  }
  if (final || (context_.watch && failures >= 3))
    reportOnce(fmt::format("cannot {}: {}", what, response.describe()), lastReport);
  return final || (context_.watch && failures >= failuresBeforeGoingOn && response.status != status::tooManyRequests &&
                   !isNamespaces(kind_) && context_.host.serverAnswers());
}

void Feed::reportOnce(std::string message, std::string& lastReport, bool counts) {
  if (message == lastReport || need_ == Need::Quiet) return;
  context_.host.report(message, counts && need_ == Need::Required);
  lastReport = std::move(message);
}

}  // namespace downscaler::controller
