#include "downscaler/kube/discovery.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/kube/url.hpp"
#include "downscaler/support/error.hpp"

namespace downscaler::kube {
namespace {

std::string versionPath(const Resource& resource) {
  return resource.group.empty() ? "/api/v1"
                                : fmt::format("/apis/{}/{}", escape(resource.group), escape(resource.version));
}

class Search : public std::enable_shared_from_this<Search> {
 public:
  Search(Client& client, Resource wanted, std::function<void(const Discovered&)> done)
      : client_(client), wanted_(std::move(wanted)), done_(std::move(done)) {}

  void start() {
    if (wanted_.group.empty()) return get(versionPath(wanted_), &Search::readResources);
    get("/apis/" + escape(wanted_.group), &Search::readVersions);
  }

 private:
  void get(std::string path, void (Search::*read)(json::View)) {
    client_.send({.path = std::move(path)}, [self = shared_from_this(), read](const Response& response) {
      if (response.status == status::notFound) return self->tryNextVersion();
      if (!response.ok()) return self->done_({.failure = response});
      json::View root;
      try {
        root = self->client_.parse(response.body);
      } catch (const InputError& error) {
        return self->done_({.failure = Response{.error = fmt::format("the reply is {}", error.what())}});
      }
      ((*self).*read)(root);
    });
  }

  void readVersions(json::View group) {
    for (const auto version : group["versions"].items()) versions_.push_back(version["version"].str());
    tryNextVersion();
  }

  void tryNextVersion() {
    if (next_ == versions_.size()) return done_({});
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
    done_({.resource = wanted_});
  }

  Client& client_;
  Resource wanted_;
  std::function<void(const Discovered&)> done_;
  std::vector<std::string> versions_;  // The server lists them in order of preference.
  std::size_t next_ = 0;
};

}  // namespace

std::string Resource::path(std::string_view ns, std::string_view name) const {
  auto result = versionPath(*this);
  if (namespaced && !ns.empty()) result.append("/namespaces/").append(escape(ns));
  result.append("/").append(escape(plural));
  return name.empty() ? result : result.append("/").append(escape(name));
}

void discover(Client& client, Resource wanted, std::function<void(const Discovered&)> done) {
  std::make_shared<Search>(client, std::move(wanted), std::move(done))->start();
}

}  // namespace downscaler::kube
