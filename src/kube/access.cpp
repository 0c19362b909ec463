#include "downscaler/kube/access.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <deque>
#include <filesystem>

#include "downscaler/net/url.hpp"
#include "downscaler/support/error.hpp"
#include "downscaler/support/json.hpp"
#include "downscaler/support/json_writer.hpp"
#include "downscaler/support/text.hpp"
#include "downscaler/support/yaml.hpp"

namespace downscaler::kube {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t fileLimit = 16 * mebibyte;
constexpr std::string_view serviceAccount = "/var/run/secrets/kubernetes.io/serviceaccount";

bool isReadable(const std::string& path) { return ::access(path.c_str(), R_OK) == 0; }

bool runsInPod(const Environment& environment) {
  return !variable(environment, "KUBERNETES_SERVICE_HOST").empty() &&
         isReadable(fmt::format("{}/token", serviceAccount));
}

Access inCluster(const Environment& environment) {
  net::Address address{.host = variable(environment, "KUBERNETES_SERVICE_HOST"),
                       .port = variable(environment, "KUBERNETES_SERVICE_PORT")};
  Access access{.endpoint = net::parseEndpoint(address.authority(), "", environment),
                .authorityFile = fmt::format("{}/ca.crt", serviceAccount),
                .tokenFile = fmt::format("{}/token", serviceAccount)};
  if (auto ns = podNamespace(environment); !ns.empty()) access.ns = std::move(ns);
  return access;
}

/// A named cluster, user or context, and the file that it stands in.
struct Entry {
  json::View body;
  std::string file;
  std::string label;

  [[noreturn]] void refuse(std::string_view what) const {
    throw InputError(fmt::format("{}: {}: {}", file, label, what));
  }

  [[nodiscard]] std::string resolve(std::string_view path) const {
    return path.empty() ? "" : (fs::absolute(file).parent_path() / path).string();
  }

  /// Empty where `KEY-data` takes its place.
  [[nodiscard]] std::string fileOf(const std::string& key) const {
    return body[key + "-data"].text().empty() ? resolve(body[key].text()) : "";
  }

  /// `KEY-data`, or else the content of the file that `KEY` names.
  [[nodiscard]] std::string pem(const std::string& key) const {
    const auto data = body[key + "-data"].text();
    try {
      if (!data.empty()) return net::decodeBase64(data);
      return body[key].text().empty() ? "" : readFile(resolve(body[key].text()), fileLimit);
    } catch (const InputError& error) {
      refuse(fmt::format("{}{}: {}", key, data.empty() ? "" : "-data", error.what()));
    }
  }
};

/// Several files, of which the first to have a thing wins.
class Kubeconfig {
 public:
  explicit Kubeconfig(const std::vector<std::string>& paths) : description_(text::join(paths, ":")) {
    for (const auto& path : paths) {
      const auto documents = yaml::parse(readFile(path, fileLimit), path);
      if (documents.empty()) continue;
      const auto root = parsers_.emplace_back().parse(documents.front().json);
      if (!root.isObject())
        throw InputError(fmt::format("{}: not a kubeconfig, which has clusters, users and contexts", path));
      files_.emplace_back(path, root);
    }
  }

  /// Empty if there is none.
  [[nodiscard]] std::string currentContext() const {
    for (const auto& [path, root] : files_) {
      if (auto name = root["current-context"].scalar(); !name.empty()) return name;
    }
    return "";
  }

  [[nodiscard]] Entry context(const std::string& chosen) const {
    const auto name = chosen.empty() ? currentContext() : chosen;
    if (name.empty()) throw InputError(fmt::format("{}: no current-context; set one, or pass --context", description_));
    return find("context", name);
  }

  [[nodiscard]] Entry find(const std::string& sort, const std::string& name) const {
    std::vector<std::string> names;
    for (const auto& [path, root] : files_) {
      for (const auto item : root[sort + "s"].items()) {
        names.push_back(item["name"].scalar());
        if (names.back() == name)
          return {.body = item[sort], .file = path, .label = fmt::format("{} {}", sort, text::quote(name))};
      }
    }
    throw InputError(fmt::format("{}: no {} named {}; it has {}", description_, sort, text::quote(name),
                                 names.empty() ? "none" : text::join(names, ", ")));
  }

 private:
  std::string description_;
  std::deque<json::Parser> parsers_;
  std::vector<std::pair<std::string, json::View>> files_;
};

void readCluster(const Entry& cluster, const Environment& environment, Access& access) {
  try {
    access.endpoint = net::parseEndpoint(cluster.body["server"].text(), cluster.body["proxy-url"].text(), environment);
  } catch (const InputError& error) {
    cluster.refuse(error.what());
  }
  if (const auto name = cluster.body["tls-server-name"].text(); !name.empty()) access.endpoint.serverName = name;
  access.authority = cluster.pem("certificate-authority");
  access.insecure = cluster.body["insecure-skip-tls-verify"].boolean().value_or(false);
  if (access.insecure && !access.authority.empty())
    cluster.refuse("it has both a certificate authority and insecure-skip-tls-verify; remove one");
}

json::Node describeCluster(const Entry& cluster, const Access& access) {
  auto info = json::Node::object({{"certificate-authority-data", net::encodeBase64(access.authority)}});
  for (const auto* key : {"server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url"}) {
    if (cluster.body[key].exists()) info.set(key, json::Node::parse(cluster.body[key].dump()));
  }
  for (const auto extension : cluster.body["extensions"].items()) {
    if (extension["name"].text() == "client.authentication.k8s.io/exec")
      info.set("config", json::Node::parse(extension["extension"].dump()));
  }
  return info;
}

ExecPlugin readExec(const Entry& user, const json::Node& clusterInfo, const Environment& environment) {
  const auto exec = user.body["exec"];
  ExecPlugin plugin{{.command = exec["command"].str(),
                     .environment = environment,
                     .interactive = exec["interactiveMode"].text() != "Never" && ::isatty(STDIN_FILENO) == 1},
                    exec["apiVersion"].str(),
                    exec["installHint"].str()};
  if (plugin.command.empty()) user.refuse("exec has no command");
  if (plugin.apiVersion != "client.authentication.k8s.io/v1" &&
      plugin.apiVersion != "client.authentication.k8s.io/v1beta1") {
    user.refuse(fmt::format("exec has apiVersion {}; write client.authentication.k8s.io/v1 or v1beta1",
                            text::quote(plugin.apiVersion)));
  }
  if (exec["interactiveMode"].text() == "Always" && !plugin.interactive)
    user.refuse("its exec plugin needs a terminal (interactiveMode: Always)");
  if (plugin.command.find('/') != std::string::npos) plugin.command = user.resolve(plugin.command);
  for (const auto argument : exec["args"].items()) plugin.arguments.push_back(argument.scalar());
  for (const auto item : exec["env"].items()) plugin.environment[item["name"].str()] = item["value"].scalar();

  auto spec = json::Node::object({{"interactive", plugin.interactive}});
  if (exec["provideClusterInfo"].boolean() == true) spec.set("cluster", clusterInfo);
  plugin.environment["KUBERNETES_EXEC_INFO"] =
      json::Node::object({{"apiVersion", plugin.apiVersion}, {"kind", "ExecCredential"}, {"spec", spec}}).dump();
  return plugin;
}

net::Headers impersonationOf(json::View user) {
  net::Headers headers;
  for (const auto& [key, header] : {std::pair("as", "Impersonate-User"), std::pair("as-uid", "Impersonate-Uid")}) {
    if (auto value = user[key].scalar(); !value.empty()) headers.emplace_back(header, std::move(value));
  }
  for (const auto group : user["as-groups"].items()) headers.emplace_back("Impersonate-Group", group.scalar());
  user["as-user-extra"].forEachMember([&](std::string_view key, json::View values) {
    for (const auto value : values.items())
      headers.emplace_back("Impersonate-Extra-" + net::escape(key), value.scalar());
  });
  return headers;
}

void readUser(const Entry& user, const Entry& cluster, const Environment& environment, Access& access) {
  access.token = text::trim(user.body["token"].scalar());
  access.tokenFile = user.resolve(user.body["tokenFile"].text());
  access.certificate = {.certificate = user.pem("client-certificate"), .key = user.pem("client-key")};
  if (access.certificate.certificate.empty() != access.certificate.key.empty())
    user.refuse("it needs both client-certificate and client-key");
  access.certificateFile = user.fileOf("client-certificate");
  access.keyFile = user.fileOf("client-key");
  access.headers = impersonationOf(user.body);
  if (!access.token.empty() || !access.tokenFile.empty() || !access.certificate.key.empty()) return;
  if (user.body["exec"].exists()) {
    access.exec = readExec(user, describeCluster(cluster, access), environment);
  } else if (user.body["auth-provider"].exists() || user.body["password"].exists()) {
    user.refuse("auth-provider and passwords are not supported; use an exec plugin, a token or a client certificate");
  }
}

Access fromKubeconfig(const Kubeconfig& config, const std::string& contextName, const Environment& environment) {
  const auto context = config.context(contextName);
  const auto cluster = config.find("cluster", context.body["cluster"].scalar());
  Access access;
  readCluster(cluster, environment, access);
  if (auto ns = context.body["namespace"].scalar(); !ns.empty()) access.ns = std::move(ns);
  // Credentials never travel in the clear.
  if (const auto user = context.body["user"].scalar(); !user.empty() && access.endpoint.tls) {
    readUser(config.find("user", user), cluster, environment, access);
  }
  return access;
}

Access findCredentials(const AccessOptions& options, const Environment& environment) {
  if (!options.kubeconfig.empty())
    return fromKubeconfig(Kubeconfig({options.kubeconfig}), options.context, environment);
  auto list = variable(environment, "KUBECONFIG");
  if (list.empty()) list = variable(environment, "HOME") + "/.kube/config";
  std::vector<std::string> paths;
  for (const auto path : text::split(list, ':')) {
    if (std::error_code ignored; fs::exists(path, ignored)) paths.emplace_back(path);
  }
  const Kubeconfig config(paths);
  if (options.context.empty() && config.currentContext().empty() && runsInPod(environment))
    return inCluster(environment);
  if (paths.empty())
    throw InputError(
        fmt::format("no cluster to talk to: {} does not exist; set KUBECONFIG or pass --kubeconfig", list));
  return fromKubeconfig(config, options.context, environment);
}

}  // namespace

std::string hostName() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string podNamespace(const Environment& environment) {
  const auto path = fmt::format("{}/namespace", serviceAccount);
  return runsInPod(environment) && isReadable(path) ? std::string(text::trim(readFile(path, fileLimit))) : "";
}

Access findAccess(const AccessOptions& options, const Environment& environment) {
  auto access = findCredentials(options, environment);
  if (!options.impersonation.empty()) access.headers = options.impersonation;
  return access;
}

}  // namespace downscaler::kube
