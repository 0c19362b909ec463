#pragma once

#include <optional>
#include <string>
#include <vector>

#include "downscaler/support/files.hpp"

namespace downscaler::kube {

struct Address {
  std::string host;  ///< An IPv6 address has no brackets.
  std::string port;

  [[nodiscard]] std::string authority() const;
};

struct Proxy {
  Address address;
  std::string authorization;
};

struct Endpoint {
  Address address;
  bool tls = true;
  std::string basePath;
  std::string serverName;  ///< The name that the certificate must have.
  std::optional<Proxy> proxy;

  [[nodiscard]] std::string url() const;
};

struct ExecPlugin {
  std::string command;
  std::vector<std::string> arguments;
  Environment environment;  ///< Whole, with KUBERNETES_EXEC_INFO.
  std::string apiVersion;
  std::string installHint;
  bool interactive = false;
};

/// PEM.
struct ClientCertificate {
  std::string certificate;
  std::string key;
  bool operator==(const ClientCertificate&) const = default;
};

/// How to reach an API server, and who to be there.
struct Access {
  Endpoint endpoint;
  std::string authority;      ///< PEM. With no file either, the system's authorities are trusted.
  std::string authorityFile;  ///< Read again from time to time, since it rotates.
  bool insecure = false;

  std::string token;
  std::string tokenFile;
  ClientCertificate certificate;
  std::optional<ExecPlugin> exec;
  std::vector<std::pair<std::string, std::string>> impersonation;  ///< Headers.

  std::string ns = "default";  ///< The pod's or the context's.
};

struct AccessOptions {
  std::string kubeconfig;
  std::string context;
};

/// From `--kubeconfig`, else KUBECONFIG, else the pod's service account, else ~/.kube/config. Throws InputError.
Access findAccess(const AccessOptions& options, const Environment& environment);

/// The namespace of the pod that we run in; empty outside one.
std::string podNamespace(const Environment& environment);

/// In a pod, that is its name.
std::string hostName();

}  // namespace downscaler::kube
