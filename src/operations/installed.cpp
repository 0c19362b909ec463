#include "downscaler/operations/installed.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "downscaler/kube/reflector.hpp"
#include "downscaler/support/log.hpp"

namespace downscaler::operations {
namespace {

using Data = std::map<std::string, std::string>;
/// Unset if it cannot be read.
using ConfigMaps = std::function<std::optional<Data>(const std::string& ns, const std::string& name)>;

constexpr std::string_view component = "app.kubernetes.io/component";

std::string nameOf(json::View object) {
  const auto ns = object["metadata"]["namespace"].text();
  return fmt::format("{}/{}", ns.empty() ? "default" : ns, object["metadata"]["name"].text());
}

Data dataOf(json::View configMap) {
  Data data;
  configMap["data"].forEachMember([&](std::string_view key, json::View value) { data.emplace(key, value.scalar()); });
  return data;
}

json::View containerOf(json::View deployment) {
  const auto containers = deployment["spec"]["template"]["spec"]["containers"].items();
  const auto found = std::ranges::find_if(containers, [](json::View container) {
    return container["name"].text().ends_with("downscaler") ||
           container["image"].text().find("downscaler") != std::string_view::npos;
  });
  if (found != containers.end()) return *found;
  return containers.empty() ? json::View{} : containers.front();
}

// Where only the image was swapped, the Deployment has a peer's name and labels.
bool isDaemon(json::View deployment, std::string_view wanted) {
  if (!wanted.empty()) return nameOf(deployment) == wanted;
  return deployment["metadata"]["labels"][component].text() == "downscaler" ||
         nameOf(deployment).ends_with("downscaler");
}

class PodReader {
 public:
  PodReader(json::View deployment, const ConfigMaps& configMaps)
      : deployment_(deployment),
        container_(containerOf(deployment)),
        name_(nameOf(deployment)),
        ns_(name_.substr(0, name_.find('/'))),
        configMaps_(configMaps) {}

  [[nodiscard]] Installed read() const {
    const auto environment = variables();
    std::vector<std::string> words;
    for (const auto* list : {"command", "args"}) {
      for (const auto item : container_[list].items()) words.push_back(expand(item.scalar(), environment));
    }
    words.erase(words.begin(),
                std::ranges::find_if(words, [](const std::string& word) { return word.starts_with('-'); }));
    return {.name = name_,
            .arguments = std::move(words),
            .environment = environment,
            .secretVariables = secretVariables(),
            .files = files(),
            .stopped = deployment_["spec"]["replicas"].integer() == 0,
            .complete = complete_};
  }

 private:
  static std::string expand(std::string word, const Environment& environment) {
    for (const auto& [name, value] : environment) word = text::replaceAll(word, fmt::format("$({})", name), value);
    return word;
  }

  [[nodiscard]] Data configMap(json::View reference) const {
    if (!reference.exists()) return {};
    auto data = configMaps_(ns_, reference["name"].str());
    if (!data && reference["optional"].boolean() != true) {
      complete_ = false;
      log::warning(fmt::format("cannot read ConfigMap {}/{}, so some of the daemon's settings may be missing", ns_,
                               reference["name"].text()));
    }
    return std::move(data).value_or(Data{});
  }

  [[nodiscard]] Environment variables() const {
    Environment environment;
    for (const auto source : container_["envFrom"].items()) {
      for (const auto& [name, value] : configMap(source["configMapRef"]))
        environment[source["prefix"].str() + name] = value;
    }
    for (const auto entry : container_["env"].items()) {
      const auto from = entry["valueFrom"];
      auto value = expand(entry["value"].scalar(), environment);
      if (from["configMapKeyRef"].exists())
        value = configMap(from["configMapKeyRef"])[from["configMapKeyRef"]["key"].str()];
      if (from["fieldRef"]["fieldPath"].text() == "metadata.namespace") value = ns_;
      if (from["fieldRef"]["fieldPath"].text() == "status.podIP") value = "192.0.2.1";  // It only has to be there.
      environment[entry["name"].str()] = std::move(value);
    }
    return environment;
  }

  [[nodiscard]] std::vector<std::string> secretVariables() const {
    std::vector<std::string> names;
    for (const auto entry : container_["env"].items()) {
      if (entry["valueFrom"]["secretKeyRef"].exists()) names.push_back(entry["name"].str());
    }
    return names;
  }

  [[nodiscard]] Data volume(std::string_view name) const {
    for (const auto volume : deployment_["spec"]["template"]["spec"]["volumes"].items()) {
      if (volume["name"].text() != name) continue;
      auto data = configMap(volume["configMap"]);
      for (const auto item : volume["configMap"]["items"].items()) data[item["path"].str()] = data[item["key"].str()];
      return data;
    }
    return {};
  }

  [[nodiscard]] Data files() const {
    Data files;
    for (const auto mount : container_["volumeMounts"].items()) {
      const std::filesystem::path place = mount["mountPath"].text();
      for (const auto& [path, content] : volume(mount["name"].text())) {
        if (mount["subPath"].text().empty()) files[place / path] = content;
        if (mount["subPath"].text() == path) files[place] = content;
      }
    }
    return files;
  }

  json::View deployment_;
  json::View container_;
  std::string name_;
  std::string ns_;
  const ConfigMaps& configMaps_;
  mutable bool complete_ = true;
};

/// `deployments` is JSON, by name.
Installations readAll(const Data& deployments, const ConfigMaps& configMaps, bool complete) {
  Installations found{.complete = complete};
  json::Parser parser;
  for (const auto& entry : deployments) {
    const auto deployment = parser.parse(entry.second);
    found.anyReady = found.anyReady || deployment["status"]["readyReplicas"].integer() > 0;
    found.daemons.push_back(PodReader(deployment, configMaps).read());
  }
  return found;
}

}  // namespace

Installations findDaemons(kube::Client& client, std::string_view wanted, const Namespaces& namespaces) {
  const kube::Resource resource{.group = "apps", .plural = "deployments"};
  Data deployments;
  const auto keepDaemon = [&](json::View deployment) {
    if (isDaemon(deployment, wanted)) deployments[nameOf(deployment)] = deployment.dump();
  };
  // Side by side. Returns whether none was forbidden.
  const auto list = [&](const std::vector<kube::Collection>& collections) {
    std::optional<kube::Response> failure;
    std::vector<kube::Listing> listings;
    for (auto collection : collections) {
      collection.fromServerCache = !collection.labelSelector.empty() || !collection.fieldSelector.empty();
      listings.push_back({collection, keepDaemon, [&](const kube::Response& response) {
                            if (!failure || failure->status == net::status::forbidden) failure = response;
                          }});
    }
    kube::listAll(client, listings);
    if (failure && failure->status != net::status::forbidden) throw controller::unreachable(client, *failure);
    return !failure;
  };

  const Namespaces usualNames{"downscaler", "kube-downscaler", "py-kube-downscaler", "go-kube-downscaler"};
  bool complete = true;
  std::vector<kube::Collection> guesses;
  if (!wanted.empty()) {
    complete = list({{.resource = resource, .ns = std::string(wanted.substr(0, wanted.find('/')))}});
  } else if (list({{.resource = resource, .labelSelector = fmt::format("{}=downscaler", component)}})) {
    guesses.push_back({.resource = resource,
                       .labelSelector = fmt::format("app.kubernetes.io/name in ({})",
                                                    text::join({usualNames.begin(), usualNames.end()}, ","))});
    for (const auto& name : usualNames)
      guesses.push_back({.resource = resource, .fieldSelector = "metadata.name=" + name});
  } else {
    complete = false;
    auto likely = usualNames;
    likely.insert(namespaces.begin(), namespaces.end());
    for (const auto& ns : likely) guesses.push_back({.resource = resource, .ns = ns});
  }
  if (deployments.empty()) list(guesses);

  const auto configMaps = [&](const std::string& ns, const std::string& name) {
    const auto response = client.fetch({.path = kube::Resource{.plural = "configmaps"}.path(ns, name)});
    return response.ok() ? std::optional(dataOf(client.parse(response.body))) : std::nullopt;
  };
  return readAll(deployments, configMaps, complete);
}

std::vector<controller::PublishedSettings> readPublished(const Source& source, const std::string& ns) {
  using controller::PublishedSettings;
  if (source.client != nullptr) {
    const auto response =
        source.client->fetch({.path = kube::Resource{.plural = "configmaps"}.path(ns, controller::settingsName)});
    return PublishedSettings::readAll(source.client->bodyOf(response));
  }
  std::vector<PublishedSettings> published;
  source.manifests->forEach([&](const Manifest& manifest) {
    if (manifest.kind == "ConfigMap" && nameOf(manifest.object) == fmt::format("{}/{}", ns, controller::settingsName))
      published = PublishedSettings::readAll(manifest.object);
  });
  return published;
}

Installations findDaemons(const Manifests& manifests, std::string_view wanted) {
  Data deployments;
  manifests.forEach([&](const Manifest& manifest) {
    if (manifest.kind == "Deployment" && isDaemon(manifest.object, wanted))
      deployments[nameOf(manifest.object)] = manifest.object.dump();
  });
  const auto configMaps = [&](const std::string& ns, const std::string& name) {
    std::optional<Data> data;
    manifests.forEach([&](const Manifest& manifest) {
      if (manifest.kind == "ConfigMap" && nameOf(manifest.object) == fmt::format("{}/{}", ns, name))
        data = dataOf(manifest.object);
    });
    return data;
  };
  return readAll(deployments, configMaps, true);
}

}  // namespace downscaler::operations
