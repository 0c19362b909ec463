#pragma once

#include <optional>
#include <string>
#include <vector>

#include "downscaler/net/http_client.hpp"
#include "downscaler/net/process.hpp"

namespace downscaler::kube {

struct ExecPlugin : net::Program {
  std::string apiVersion;
  std::string installHint;
};

/// How to reach an API server, and who to be there.
struct Access {
  net::Endpoint endpoint;
  std::string authority;      ///< PEM. With no file either, the system's authorities are trusted.
  std::string authorityFile;  ///< Read again from time to time, since it rotates.
  bool insecure = false;

  std::string token;
  std::string tokenFile;
  net::ClientCertificate certificate;
  std::string certificateFile;  ///< These too are read again.
  std::string keyFile;
  std::optional<ExecPlugin> exec;
  net::Headers headers;        ///< Sent with every request, as those of impersonation are.
  std::string ns = "default";  ///< The pod's or the context's.
};

struct AccessOptions {
  std::string kubeconfig;
  std::string context;
  net::Headers impersonation;  ///< In place of the kubeconfig's.
};

/// In kubectl's order: `--kubeconfig`, KUBECONFIG or ~/.kube/config, and where those are missing or empty, the pod's
/// service account. Throws InputError.
Access findAccess(const AccessOptions& options, const Environment& environment);

/// The namespace of the pod that we run in; empty outside one.
std::string podNamespace(const Environment& environment);

/// In a pod, that is its name.
std::string hostName();

}  // namespace downscaler::kube
