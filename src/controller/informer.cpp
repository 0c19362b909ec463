#include "informer.hpp"

#include <fmt/core.h>

namespace downscaler::controller {
namespace {

using workload::Role;

std::string_view consequenceOf(const workload::Kind& kind) {
  if (!kind.ifForbidden.empty()) return kind.ifForbidden;
  return kind.included ? "they are left alone" : "what depends on them is not put down";
}

}  // namespace

Informer::Informer(const FeedContext& context, const workload::Kind& kind, Symbol ns, Need need, net::Task onNotFound)
    : context_(context),
      kind_(kind),
      ns_(std::move(ns)),
      onNotFound_(std::move(onNotFound)),
      source_{.need = need},
      gate_(context.client, [this] { context_.onCoverage(ns_); }) {}

void Informer::read(const kube::Resource& resource) {
  kube::Collection collection{.resource = resource,
                              .ns = ns_.str(),
                              .fieldSelector = kind_.fieldSelector,
                              .metadataOnly = kind_.strategy == workload::Strategy::ReadOnly};
  if (kind_.role == Role::Namespace && !ns_.empty()) collection.fieldSelector = "metadata.name=" + ns_.str();
  kube::Reflector::Handlers handlers{
      .onListBegin = [this] { listBegan(); },
      .onObject = [this](json::View object) { context_.cache.seen(kind_, object, listing_); },
      .onDelete = [this](json::View object) { context_.cache.seenDeleted(kind_, object); },
      .onPage = [this] { gate_.progressed(); },
      .onListEnd = [this] { listed(); },
      .onFailure = [this](kube::Verb verb, const kube::Response& response,
                          unsigned failures) { failed(verb, response, failures); }};
  kube::Reflector::Options options{.watch = context_.options.watch};
  if (!options.watch) {
    options.longestWaitWhenForbidden = Seconds(3);  // Someone is waiting.
  } else if (source_.need != Need::Required || kind_.role == Role::Namespace) {
    options.longestWaitWhenForbidden = Seconds(300);
  }
  resourceName_ = kind_.role == Role::Control ? Symbol(fmt::format("configmaps/{}", workload::controlName))
                                              : workload::typeOf(resource.group, resource.plural);
  gate_.progressed();
  reflector_.emplace(context_.client, std::move(collection), std::move(handlers), options);
}

void Informer::lookupFailed(bool final) {
  if (reflector_) return;
  gate_.failed({});
  gaveUp_ = final;
  if (final) gate_.giveUp();
}

void Informer::follow() {
  if (reflector_ && !gaveUp_) reflector_->follow();
}

void Informer::retryIfForbidden() {
  if (coverage() != Coverage::Forbidden || gaveUp_) return;
  gate_.reopen();
  reflector_->list();
}

void Informer::setUpToDate(bool upToDate) {
  if (upToDate_ == upToDate) return;
  upToDate_ = upToDate;
  if (kind_.role == Role::Workload) context_.onConnection(ns_);
}

void Informer::listBegan() {
  ++listing_;
  gate_.began();
  setUpToDate(false);
}

void Informer::listed() {
  const auto before = coverage();
  context_.cache.sweep(kind_, ns_, listing_);
  if (before != Coverage::Read) source_.lastWarning.clear();
  gate_.succeeded();
  setUpToDate(true);
  if (before == Coverage::Forbidden) context_.onGranted();
}

void Informer::failed(kube::Verb verb, const kube::Response& response, unsigned failures) {
  const bool listing = verb == kube::Verb::List;
  const auto what = fmt::format("{} {} in {}", listing ? "list" : "watch", resourceName_.view(),
                                ns_.empty() ? "all namespaces" : "namespace " + ns_.str());
  if (listing) gate_.failed(response);
  if (response.status == net::status::notFound && !kube::isBuiltInGroup(kind_.group)) onNotFound_();
  const bool forbidden = response.status == net::status::forbidden;
  if (forbidden) refused(verb, what);
  // With no right to watch, the latest list is the best there is. After a 429 the watch resumes where it was.
  if (!forbidden && response.status != net::status::tooManyRequests) setUpToDate(false);
  const bool final = forbidden ? !context_.options.watch : context_.reporter.failed(source_, what, response, failures);
  if (!final || !listing) return;
  gaveUp_ = true;
  reflector_->stop();
  gate_.giveUp();
}

void Informer::refused(kube::Verb verb, const std::string& what) {
  const bool listing = verb == kube::Verb::List;
  // Namespaces are then fetched one by one, which has warnings of its own.
  if (kind_.role == Role::Namespace || (!listing && !context_.options.watch)) return;
  auto consequence = listing ? consequenceOf(kind_) : "they are listed again from time to time";
  if (listing && coverage() != Coverage::Forbidden) consequence = "what depends on them is not put down";
  context_.reporter.warn(source_, {Code::MissingPermission, "missing permission to " + what, std::string(consequence)},
                         source_.need == Need::Required);
}

}  // namespace downscaler::controller
