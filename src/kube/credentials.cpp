#include "credentials.hpp"

#include <fmt/core.h>

#include <utility>

#include "downscaler/support/error.hpp"
#include "downscaler/support/json.hpp"

namespace downscaler::kube {

net::Handle Credentials::renew(std::function<void(const std::string&)> done) {
  if (renewal_ == nullptr)
    renewal_ = access_.exec ? runPlugin(*access_.exec) : loop_.after({}, [this] { renewed(readTokenFile()); });
  return waiters_.add(std::move(done));
}

net::Handle Credentials::runPlugin(const ExecPlugin& plugin) {
  // Someone at a terminal may have to log in first.
  const Seconds patience(plugin.interactive ? 600 : 60);
  return net::runProgram(loop_, plugin, patience, [this, &plugin](const net::ProcessResult& result) {
    const auto error = accept(plugin, result);
    renewed(error.empty() ? "" : fmt::format("the credential plugin {} {}", plugin.command, text::trim(error)));
  });
}

void Credentials::renewed(const std::string& error) {
  renewal_.reset();
  waiters_.notify(error);
}

bool Credentials::refused(std::uint64_t generation) {
  if (generation == generation_) goodUntil_ = {};
  return canBeRenewed();
}

std::string Credentials::readTokenFile() {
  try {
    const auto content = readFile(access_.tokenFile, mebibyte);
    if (text::trim(content).empty()) throw InputError(access_.tokenFile + ": the token file is empty");
    token_ = text::trim(content);
    ++generation_;
    goodUntil_ = loop_.instant() + std::chrono::minutes(1);
  } catch (const InputError& error) {
    // It may be in the middle of being replaced.
    if (token_.empty()) return error.what();
  }
  return "";
}

std::string Credentials::accept(const ExecPlugin& plugin, const net::ProcessResult& result) {
  if (!result.error.empty()) return result.started ? result.error : result.error + " " + plugin.installHint;
  json::Parser parser;
  const auto root = parser.tryParse(result.output);
  if (root["apiVersion"].text() != plugin.apiVersion)
    return fmt::format("did not print an ExecCredential of {}", plugin.apiVersion);
  const auto status = root["status"];
  if (status["token"].text().empty() && status["clientKeyData"].text().empty())
    return "printed neither a token nor a client key";
  try {
    const auto expiry = status["expirationTimestamp"].text();
    goodUntil_ = expiry.empty() ? endOfTime : parseTimestamp(expiry);
  } catch (const InputError& error) {
    return fmt::format("printed a bad expirationTimestamp: {}", error.what());
  }
  token_ = status["token"].text();
  certificate_ = {.certificate = status["clientCertificateData"].str(), .key = status["clientKeyData"].str()};
  ++generation_;
  return "";
}

}  // namespace downscaler::kube
