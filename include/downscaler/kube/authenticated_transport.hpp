#pragma once

#include "downscaler/kube/access.hpp"

namespace downscaler::kube {

class Credentials;

/// Reaches a real API server, with fresh credentials. A request is repeated after a 401 that new ones may cure.
class AuthenticatedTransport final : public net::Transport {
 public:
  /// Throws InputError if a certificate or key is unusable.
  AuthenticatedTransport(net::SystemLoop& loop, Access access, std::string userAgent);
  ~AuthenticatedTransport() override;

  [[nodiscard]] net::Handle send(const net::Request& request, Done done) override;
  [[nodiscard]] const Access& access() const { return access_; }

 private:
  class Call;

  /// Gives the HTTP client what has changed. Throws InputError.
  void refresh();
  [[nodiscard]] net::TlsSettings readTls() const;

  net::SystemLoop& loop_;
  Access access_;
  std::string userAgent_;
  std::unique_ptr<Credentials> credentials_;
  net::HttpClient http_;
  std::optional<std::uint64_t> appliedGeneration_;
  net::TimePoint appliedAt_;
};

}  // namespace downscaler::kube
