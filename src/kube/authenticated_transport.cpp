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
  return {.authority = access_.authorityFile.empty() ? access_.authority : readFile(access_.authorityFile, mebibyte),
          .insecure = access_.insecure,
          .certificate = credentials_->certificate()};
}

void AuthenticatedTransport::refresh() {
  constexpr Seconds authorityLifetime{300};
  if (appliedGeneration_ == credentials_->generation() && loop_.now() < appliedAt_ + authorityLifetime) return;
  auto headers = access_.impersonation;
  headers.emplace_back("User-Agent", userAgent_);
  if (!credentials_->token().empty()) headers.emplace_back("Authorization", "Bearer " + credentials_->token());
  http_.setHeaders(headers);
  http_.setTls(readTls());
  appliedGeneration_ = credentials_->generation();
  appliedAt_ = loop_.now();
}

net::Handle AuthenticatedTransport::send(const net::Request& request, Done done) {
  return std::make_unique<Call>(*this, request, std::move(done));
}

}  // namespace downscaler::kube
