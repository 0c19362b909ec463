#include "downscaler/kube/discovery.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "downscaler/net/url.hpp"

namespace downscaler::kube {
namespace {

using net::escape;

std::string versionPath(const Resource& resource) {
  return resource.group.empty() ? "/api/v1"
                                : fmt::format("/apis/{}/{}", escape(resource.group), escape(resource.version));
}

}  // namespace

class Discovery::Search final : public net::Pending {
 public:
  Search(Discovery& discovery, Resource wanted, std::function<void(const Discovered&)> done)
      : discovery_(discovery), wanted_(std::move(wanted)), done_(std::move(done)) {
    if (wanted_.group.empty()) {
      get(versionPath(wanted_), &Search::readResources);
    } else {
      get("/apis/" + escape(wanted_.group), &Search::readVersions);
    }
  }

 private:
  void finish(const Discovered& result) { std::exchange(done_, nullptr)(result); }

  void get(const std::string& path, void (Search::*read)(json::View)) {
    const bool builtIn = isBuiltInGroup(wanted_.group);
    step_ = discovery_.get(path, {.lane = builtIn ? "" : "discovery"}, [this, read, builtIn](const Response& response) {
      // Only a custom group can be missing. A version that its group has just listed cannot.
      if (response.status == net::status::notFound && !builtIn && versions_.empty())
        return finish({.groupMissing = true});
      if (!response.ok()) return finish({.failure = response});
      const auto root = discovery_.client_.bodyOf(response);
      if (!root["versions"].isArray() && !root["resources"].isArray() && root["kind"].text() != "APIResourceList")
        return finish({.failure = unreadable("it lists neither versions nor resources")});
      (this->*read)(root);
    });
  }

  void readVersions(json::View group) {
    for (const auto version : group["versions"].items()) versions_.push_back(version["version"].str());
    tryNextVersion();
  }

  void tryNextVersion() {
    if (next_ == versions_.size()) return finish({});
    wanted_.version = versions_.at(next_++);
    get(versionPath(wanted_), &Search::readResources);
  }

  void readResources(json::View list) {
    const auto resources = list["resources"].items();
    const auto found = std::ranges::find_if(resources, [&](json::View resource) {
      const auto name = resource["name"].text();
      return wanted_.plural.empty()
                 ? resource["kind"].text() == wanted_.kind && name.find('/') == std::string_view::npos
                 : name == wanted_.plural;
    });
    if (found == resources.end()) return tryNextVersion();
    wanted_.plural = (*found)["name"].text();
    wanted_.kind = (*found)["kind"].text();
    wanted_.namespaced = (*found)["namespaced"].boolean().value_or(true);
    wanted_.scalable = std::ranges::any_of(
        resources, [&](json::View resource) { return resource["name"].text() == wanted_.plural + "/scale"; });
    finish({.resource = wanted_});
  }

  Discovery& discovery_;
  Resource wanted_;
  std::function<void(const Discovered&)> done_;
  std::vector<std::string> versions_;  // The server lists them in order of preference.
  std::size_t next_ = 0;
  net::Handle step_;
};

std::string Resource::path(std::string_view ns, std::string_view name) const {
  auto result = versionPath(*this);
  if (namespaced && !ns.empty()) result.append("/namespaces/").append(escape(ns));
  result.append("/").append(escape(plural));
  return name.empty() ? result : result.append("/").append(escape(name));
}

bool isBuiltInGroup(std::string_view group) {
  constexpr auto groups =
      std::to_array<std::string_view>({"", "apps", "autoscaling", "batch", "networking.k8s.io", "policy"});
  return std::ranges::find(groups, group) != groups.end();
}

net::Handle Discovery::find(Resource wanted, std::function<void(const Discovered&)> done) {
  return std::make_unique<Search>(*this, std::move(wanted), std::move(done));
}

net::Handle Discovery::get(const std::string& path, const Turn& turn, net::Transport::Done done) {
  const auto [fetch, added] = fetches_.try_emplace(path);
  if (added) {
    const auto share = [this, place = fetch](const Response& response) {
      fetches_.extract(place).mapped().waiters.notify(response);
    };
    fetch->second.request = client_.send({.path = path}, share, turn);
  }
  return fetch->second.waiters.add(std::move(done));
}

}  // namespace downscaler::kube
