#include "downscaler/operations/installed.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace downscaler::operations {
namespace {

using controller::PublishedSettings;
/// A namespace and a name.
using NamespacedName = std::pair<std::string, std::string>;

constexpr std::string_view componentLabel = "app.kubernetes.io/component";
constexpr std::string_view nameLabel = "app.kubernetes.io/name";

std::vector<std::string> usualNames() {
  return {"downscaler", "kube-downscaler", "py-kube-downscaler", "go-kube-downscaler"};
}

NamespacedName namespacedNameOf(json::View object) {
  const auto ns = object["metadata"]["namespace"].str();
  return {ns.empty() ? "default" : ns, object["metadata"]["name"].str()};
}

/// Where only the image was swapped, the Deployment has a peer's name and labels.
bool hasUsualName(json::View metadata) {
  const auto isUsual = [](std::string_view name) { return std::ranges::count(usualNames(), name) > 0; };
  return isUsual(metadata["name"].text()) || isUsual(metadata["labels"][nameLabel].text()) ||
         metadata["name"].text().ends_with("-kube-downscaler");
}

class DaemonFinder {
 public:
  DaemonFinder(kube::Pipeline& steps, const Source& source, const std::string& wanted, Installations& found)
      : steps_(steps), manifests_(source.manifests), found_(found) {
    if (const auto slash = wanted.find('/'); !wanted.empty())
      wanted_ = {wanted.substr(0, slash), wanted.substr(slash + 1)};
  }

  void addSteps(const Namespaces& namespaces) {
    found_ = {.fromFiles = manifests_ != nullptr};
    if (manifests_ != nullptr) {
      manifests_->forEach([this](const Manifest& manifest) {
        if (manifest.kind == "Deployment") takeDeployment(manifest.object);
      });
    } else if (wanted_) {
      listDeployments({{.ns = wanted_->first}}, found_.complete);
    } else {
      listDeployments({{.labelSelector = fmt::format("{}=downscaler", componentLabel)}}, found_.complete);
      steps_.then([this, namespaces] { guessUnlessFound(namespaces); });
    }
    steps_.then([this] { readConfigMaps(); });
    steps_.then([this] { finish(); });
  }

 private:
  /// What a reader that finds no Deployment goes by.
  [[nodiscard]] std::string fallbackNamespace() const { return wanted_ ? wanted_->first : "downscaler"; }
  /// The labelled ones win. They are JSON.
  [[nodiscard]] const std::map<NamespacedName, std::string>& deployments() const {
    return labelled_.empty() ? guessed_ : labelled_;
  }

  void takeDeployment(json::View deployment) {
    const auto name = namespacedNameOf(deployment);
    if (wanted_ ? name == *wanted_ : deployment["metadata"]["labels"][componentLabel].text() == "downscaler") {
      labelled_[name] = deployment.dump();
    } else if (!wanted_ && hasUsualName(deployment["metadata"])) {
      guessed_[name] = deployment.dump();
    }
  }

  void takeConfigMap(const NamespacedName& name, json::View configMap) {
    if (name.second == controller::settingsName) published_[name.first] = PublishedSettings::readAll(configMap);
    auto& data = configMaps_[name];
    configMap["data"].forEachMember([&](std::string_view key, json::View value) { data.emplace(key, value.scalar()); });
  }

  /// `allowed` turns false if any of them is forbidden.
  void listDeployments(std::vector<kube::Collection> collections, bool& allowed) {
    const auto onGiveUp = [this, &allowed](const kube::Response& response) {
      allowed = false;
      if (response.status != net::status::forbidden) failure_ = response;
    };
    std::vector<kube::Listing> listings;
    for (auto& collection : collections) {
      collection.resource = {.group = "apps", .plural = "deployments"};
      collection.fromServerCache = !collection.labelSelector.empty() || !collection.fieldSelector.empty();
      listings.push_back({collection, [this](json::View deployment) { takeDeployment(deployment); }, onGiveUp});
    }
    steps_.list(std::move(listings));
    steps_.then([this] {
      if (failure_) throw controller::unreachable(steps_.client(), *failure_);
    });
  }

  void guessUnlessFound(Namespaces likely) {
    if (!labelled_.empty()) return;
    std::vector<kube::Collection> guesses;
    if (found_.complete) {
      guesses.push_back({.labelSelector = fmt::format("{} in ({})", nameLabel, text::join(usualNames(), ","))});
      for (const auto& name : usualNames()) guesses.push_back({.fieldSelector = "metadata.name=" + name});
    } else {
      for (const auto& name : usualNames()) likely.insert(name);
      for (const auto& ns : likely) guesses.push_back({.ns = ns});
    }
    listDeployments(std::move(guesses), found_.complete);
  }

  // Never across namespaces, where a tenant could forge the settings.
  void readConfigMaps() {
    std::set<NamespacedName> names;
    if (deployments().empty()) names.emplace(fallbackNamespace(), controller::settingsName);
    for (const auto& entry : deployments()) {
      const auto& ns = entry.first.first;
      names.emplace(ns, controller::settingsName);
      podSpecOf(json::Parser().parse(entry.second), [&](const std::string& name) {
        names.emplace(ns, name);
        return nullptr;
      });
    }
    if (manifests_ != nullptr) {
      return manifests_->forEach([&](const Manifest& manifest) {
        const auto name = namespacedNameOf(manifest.object);
        if (manifest.kind == "ConfigMap" && names.contains(name)) takeConfigMap(name, manifest.object);
      });
    }
    for (const auto& name : names) {
      steps_.fetch({.path = kube::Resource{.plural = "configmaps"}.path(name.first, name.second)},
                   [this, name](const kube::Response& response) {
                     if (const auto configMap = steps_.client().bodyOf(response); configMap.exists())
                       takeConfigMap(name, configMap);
                   });
    }
  }

  void finish() {
    json::Parser parser;
    for (const auto& entry : deployments()) {
      const auto& ns = entry.first.first;
      const auto deployment = parser.parse(entry.second);
      const auto dataOf = [&](const std::string& name) {
        return configMaps_.contains({ns, name}) ? &configMaps_.at({ns, name}) : nullptr;
      };
      found_.anyReady = found_.anyReady || deployment["status"]["readyReplicas"].integer() > 0;
      found_.daemons.push_back({ns, entry.first.second, podSpecOf(deployment, dataOf), published_[ns]});
    }
    if (!found_.daemons.empty()) return;

    for (const auto& entry : published_[fallbackNamespace()]) {
      const auto name = entry.deployment ? entry.deployment->name : "";
      // Where we may list Deployments, one that was not found is gone. Files may just leave it out.
      const bool gone = found_.complete && !found_.fromFiles && (wanted_ || !name.empty());
      if (!gone && (!wanted_ || name.empty() || name == wanted_->second))
        found_.daemons.push_back({fallbackNamespace(), name, std::nullopt, {entry}});
    }
  }

  kube::Pipeline& steps_;
  const Manifests* manifests_;
  Installations& found_;
  std::optional<NamespacedName> wanted_;
  std::map<NamespacedName, std::string> labelled_;
  std::map<NamespacedName, std::string> guessed_;
  std::map<NamespacedName, std::map<std::string, std::string>> configMaps_;
  std::map<std::string, std::vector<PublishedSettings>> published_;  // By namespace.
  std::optional<kube::Response> failure_;
};

}  // namespace

void loadDaemons(kube::Pipeline& steps, const Source& source, const std::string& wanted, const Namespaces& namespaces,
                 Installations& found) {
  steps.keep<DaemonFinder>(steps, source, wanted, found).addSteps(namespaces);
}

}  // namespace downscaler::operations
