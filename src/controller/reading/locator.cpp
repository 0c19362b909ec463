#include "locator.hpp"

#include <fmt/core.h>

#include "downscaler/net/url.hpp"
#include "downscaler/support/error.hpp"

namespace downscaler::controller {

namespace status = net::status;
using net::Millis;

Locator::Locator(const FeedContext& context, workload::Kind& kind, Need need, Listener listener)
    : context_(context), kind_(kind), listener_(std::move(listener)), need_(need), pause_(context.client.loop()) {
  if (const auto& known = context.options.onlyThese) {
    const auto resource = std::ranges::find_if(
        *known, [&](const kube::Resource& one) { return one.group == kind.group && one.plural == kind.plural; });
    if (resource != known->end()) {
      pause_.after({}, [this, one = *resource] { found(one); });
      return;
    }
    if (!context.options.alsoRead.contains(kind.plural)) {
      pause_.after({}, [this] { listener_.onAbsent(true); });
      return;
    }
  }
  if (kind.strategy != workload::Strategy::ReadOnly) {
    look();
    return;
  }
  pause_.after({}, [this] {
    listener_.onFound(
        {.plural = kind_.plural, .kind = kind_.name, .namespaced = kind_.role != workload::Role::Namespace});
  });
}

void Locator::lookAgain() {
  if (request_ == nullptr && (pause_.failures() == 0 || !pause_.pending())) look();
}

void Locator::definitionsChanged(std::string_view group) {
  if (!notOffered_ || request_ != nullptr) return;
  if (group.empty()) return notOffered();
  if (group != kind_.group) return;
  eagerLooks_ = 3;  // Discovery lags a moment behind the definition.
  look();
}

void Locator::look() {
  pause_.cancel();
  const kube::Resource wanted{.group = kind_.group, .plural = kind_.plural, .kind = kind_.name};
  request_ = context_.discovery.find(wanted, [this](const kube::Discovered& answer) {
    request_.reset();
    notOffered_.reset();
    if (answer.failure) return failed(*answer.failure);
    if (answer.resource) return found(*answer.resource);
    notOffered_ = answer;
    notOffered();
  });
}

void Locator::found(const kube::Resource& resource) {
  // An autoscaler's target may turn out to be a kind that is included by its plural, and has a feed.
  const auto* row = context_.kinds.named(workload::typeOf(resource.group, resource.plural).view());
  if (row != nullptr && row != &kind_) return listener_.onAbsent(true);
  kind_.name = resource.kind;
  if (kind_.isUsers) kind_.clusterScoped = !resource.namespaced;
  const bool isInReach = resource.namespaced || (kind_.isUsers && context_.mayReadClusterScoped);
  // A command with `-n` is not about it, unless it is named.
  if (isInReach && !resource.namespaced && !context_.options.namespaces.empty() &&
      !context_.options.named.contains(kind_.plural))
    return absent();
  if (isInReach && (resource.scalable || !kind_.fieldFromDefinition)) {
    if (kind_.isUsers) return readDefinition(resource);
    pause_.succeeded();
    return listener_.onFound(resource);
  }
  context_.reporter.warn(
      need_, log_,
      isInReach
          ? Notice{Code::MissingKind, kind_.resource() + " has no scale subresource", "name its field in --kinds-file"}
          : Notice{Code::MissingKind,
                   kind_.resource() +
                       " is cluster-scoped, so it sleeps only if it is included in an instance without --namespace"},
      need_ == Need::Required && isInReach);
  absent();
}

void Locator::readDefinition(const kube::Resource& resource) {
  const auto path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/" + net::escape(kind_.resource());
  request_ = context_.client.send({.path = path}, [this, resource](const kube::Response& response) {
    auto& definitions = context_.definitions;
    request_.reset();
    try {
      if (response.ok()) context_.kinds.learnDefinition(context_.client.parse(response.body));
    } catch (const InputError& error) {
      return failed(kube::unreadable(error.what()));
    }
    // With the field known, the API server's refusal of too low a count will do.
    if (!kind_.fieldFromDefinition) {
      pause_.succeeded();
      return listener_.onFound(resource);
    }
    // An aggregated API has no definition, but one 404 does not show that.
    if (response.status == status::notFound) definitions.start();
    const bool undefined =
        response.status == status::notFound && definitions.answered() && !definitions.has(kind_.resource());
    if (response.status == status::forbidden) {
      context_.reporter.warn(
          need_, log_,
          {Code::MissingPermission,
           fmt::format(
               "missing permission to get customresourcedefinitions, so the count of {} is taken to be spec.replicas",
               kind_.resource()),
           "if it is not, name it in --kinds-file"},
          false);
    } else if (!response.ok() && !undefined) {
      return failed(response);
    }
    pause_.succeeded();
    listener_.onFound(resource);
  });
}

void Locator::notOffered() {
  auto& definitions = context_.definitions;
  const bool builtIn = kube::isBuiltInGroup(kind_.group);
  if (!builtIn && (context_.options.watch || need_ == Need::Required)) {
    definitions.start();
    if (!definitions.answered()) return;
  }
  const bool defined =
      builtIn ? !kind_.plural.empty() && !kind_.fieldFromDefinition
              : definitions.has(kind_.resource()) || (notOffered_->groupMissing && definitions.hasGroup(kind_.group));
  if (defined) return failed({.status = status::notFound, .body = "it is defined, but not served"});
  if (need_ == Need::Required) {
    context_.reporter.warn(need_, log_,
                           {Code::MissingKind, "the cluster has no " + kind_.resource(),
                            "it is skipped until its definition is installed"},
                           false);
  }
  absent();
}

void Locator::absent() {
  const bool required = need_ == Need::Required;
  const bool known = context_.definitions.known();
  pause_.succeeded();
  // Where definitions are watched, only an aggregated API can come unannounced.
  if (context_.options.watch && (eagerLooks_ > 0 || required || !known)) {
    const Millis period = Seconds(required && !known ? 30 : 300);
    pause_.after(eagerLooks_ > 0 ? Millis(4000) / (1U << --eagerLooks_) : period, [this] { look(); });
  }
  listener_.onAbsent(known);
}

void Locator::failed(const kube::Response& response) {
  const bool goesOn =
      context_.reporter.retry(need_, pause_, "look up " + kind_.resource(), response, [this] { look(); });
  listener_.onFailure(!goesOn);
}

}  // namespace downscaler::controller
