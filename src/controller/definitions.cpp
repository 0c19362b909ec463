#include "definitions.hpp"

#include <algorithm>
#include <utility>

namespace downscaler::controller {
namespace {

std::string_view groupOf(std::string_view name) { return name.substr(name.find('.') + 1); }

}  // namespace

void Definitions::start() {
  if (reflector_) return;
  kube::Reflector::Handlers handlers{
      .onListBegin = [this] { listed_.clear(); },
      .onObject = [this](json::View definition) { seen(definition); },
      .onDelete = [this](json::View definition) { names_.erase(definition["metadata"]["name"].str()); },
      .onListEnd =
          [this] {
            names_ = std::exchange(listed_, {});
            if (!std::exchange(known_, true)) answer();
          },
      .onFailure =
          [this](kube::Verb, const kube::Response& response, unsigned failures) {
            const bool forbidden = response.status == net::status::forbidden;
            if (!forbidden && (watch_ || !kube::isFinal(response, failures))) return;
            reflector_->stop();
            names_.clear();
            known_ = false;
            answer();
          }};
  const kube::Collection collection{
      .resource = {.group = "apiextensions.k8s.io", .plural = "customresourcedefinitions", .namespaced = false},
      .metadataOnly = true};
  reflector_.emplace(client_, collection, std::move(handlers), kube::Reflector::Options{.watch = watch_});
}

bool Definitions::hasGroup(std::string_view group) const {
  return std::ranges::any_of(names_, [&](const std::string& name) { return groupOf(name) == group; });
}

void Definitions::seen(json::View definition) {
  const auto name = definition["metadata"]["name"].str();
  listed_.insert(name);
  if (known_ && names_.insert(name).second) onChange_(groupOf(name));
}

void Definitions::answer() {
  answered_ = true;
  onChange_("");
}

}  // namespace downscaler::controller
