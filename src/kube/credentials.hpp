#pragma once

#include "downscaler/kube/access.hpp"
#include "downscaler/net/waiters.hpp"

namespace downscaler::kube {

/// Keeps a token or client certificate fresh.
class Credentials {
 public:
  Credentials(net::SystemLoop& loop, const Access& access)
      : loop_(loop), access_(access), token_(access.token), certificate_(access.certificate) {}

  [[nodiscard]] bool areFresh() const { return !canBeRenewed() || loop_.instant() < goodUntil_; }
  /// `done` gets an error text, or an empty one once `token` and `certificate` are good to use.
  [[nodiscard]] net::Handle renew(std::function<void(const std::string&)> done);
  /// The server refused what we had at `generation`. Returns whether trying again could help.
  bool refused(std::uint64_t generation);

  [[nodiscard]] std::uint64_t generation() const { return generation_; }
  [[nodiscard]] const std::string& token() const { return token_; }
  [[nodiscard]] const net::ClientCertificate& certificate() const { return certificate_; }

 private:
  [[nodiscard]] bool canBeRenewed() const { return access_.exec || !access_.tokenFile.empty(); }
  net::Handle runPlugin(const ExecPlugin& plugin);
  void renewed(const std::string& error);
  std::string readTokenFile();
  std::string accept(const ExecPlugin& plugin, const net::ProcessResult& result);

  net::SystemLoop& loop_;
  const Access& access_;
  std::string token_;
  net::ClientCertificate certificate_;
  Instant goodUntil_;
  std::uint64_t generation_ = 0;
  net::Waiters<std::string> waiters_;
  net::Handle renewal_;
};

}  // namespace downscaler::kube
