#include "downscaler/kube/authenticated_transport.hpp"

#include <utility>

#include "credentials.hpp"
#include "downscaler/support/error.hpp"

namespace downscaler::kube {

class AuthenticatedTransport::Call final : public net::Pending {
 public:
  Call(AuthenticatedTransport& owner, const net::Request& request, Done done)
      : owner_(owner), request_(request), done_(std::move(done)) {
    begin();
  }

 private:
  void begin() {
    auto& credentials = *owner_.credentials_;
    if (credentials.areFresh()) return transmit();
    step_ = credentials.renew([this](const std::string& error) { error.empty() ? transmit() : fail(error); });
  }

  void transmit() {
    try {
      owner_.refresh();
    } catch (const InputError& unusable) {
      return fail(unusable.what());
    }
    step_ = owner_.http_.send(request_, [this, generation = owner_.credentials_->generation()](const auto& response) {
      const bool refused = response.status == net::status::unauthorized && !std::exchange(repeated_, true);
      if (refused && owner_.credentials_->refused(generation)) return begin();
      std::exchange(done_, nullptr)(response);
    });
  }

  void fail(const std::string& error) {
    step_ = owner_.loop_.after({}, [this, error] { std::exchange(done_, nullptr)({.error = error}); });
  }

  AuthenticatedTransport& owner_;
  const net::Request& request_;
  Done done_;
  bool repeated_ = false;
  net::Handle step_;
};

AuthenticatedTransport::AuthenticatedTransport(net::SystemLoop& loop, Access access, std::string userAgent)
    : loop_(loop),
      access_(std::move(access)),
      userAgent_(std::move(userAgent)),
      credentials_(std::make_unique<Credentials>(loop, access_)),
      http_(loop, access_.endpoint, readTls()) {}

AuthenticatedTransport::~AuthenticatedTransport() = default;

net::TlsSettings AuthenticatedTransport::readTls() const {
  const auto latest = [](const std::string& file, const std::string& known) {
    return file.empty() ? known : readFile(file, mebibyte);
  };
  const auto& [certificate, key] = credentials_->certificate();
  return {.authority = latest(access_.authorityFile, access_.authority),
          .insecure = access_.insecure,
          .certificate = {latest(access_.certificateFile, certificate), latest(access_.keyFile, key)}};
}

// Watches are renewed within two minutes, so no connection outlives a rotation for long.
void AuthenticatedTransport::refresh() {
  const bool renewed = appliedGeneration_ != credentials_->generation();
  if (!renewed && loop_.now() < appliedAt_ + Seconds(1)) return;
  auto headers = access_.headers;
  headers.emplace_back("User-Agent", userAgent_);
  if (!credentials_->token().empty()) headers.emplace_back("Authorization", "Bearer " + credentials_->token());
  http_.setHeaders(headers);
  try {
    const auto tls = readTls();
    if (tls.certificate.key.empty() && !access_.keyFile.empty()) throw InputError(access_.keyFile + " is empty");
    http_.setTls(tls);
  } catch (const InputError&) {
    if (renewed && access_.exec) throw;
    // Files may be in the middle of being replaced, so the last good ones stay.
  }
  appliedGeneration_ = credentials_->generation();
  appliedAt_ = loop_.now();
}

net::Handle AuthenticatedTransport::send(const net::Request& request, Done done) {
  return std::make_unique<Call>(*this, request, std::move(done));
}

}  // namespace downscaler::kube
