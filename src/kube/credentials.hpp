#pragma once

#include "process.hpp"

namespace downscaler::kube {

/// Keeps a token or client certificate fresh.
class Credentials {
 public:
  /// Gets an error text, or an empty one once `token` and `certificate` are good to use.
  using Ready = std::function<void(const std::string&)>;

  Credentials(Loop& loop, const Access& access)
      : loop_(loop), access_(access), token_(access.token), certificate_(access.certificate) {}

  void ensure(Ready ready);
  /// The server refused what we had at `generation`. Returns whether trying again could help.
  bool refused(std::uint64_t generation);

  [[nodiscard]] std::uint64_t generation() const { return generation_; }
  [[nodiscard]] const std::string& token() const { return token_; }
  [[nodiscard]] const ClientCertificate& certificate() const { return certificate_; }

 private:
  std::string readTokenFile();
  std::string accept(const ExecPlugin& plugin, const ProcessResult& result);

  Loop& loop_;
  const Access& access_;
  std::string token_;
  ClientCertificate certificate_;
  Instant goodUntil_;
  std::uint64_t generation_ = 0;
  std::vector<Ready> waiting_;
};

}  // namespace downscaler::kube
