#include "credentials.hpp"

#include <fmt/core.h>

#include <utility>

#include "downscaler/support/error.hpp"
#include "downscaler/support/json.hpp"

namespace downscaler::kube {

void Credentials::ensure(Ready ready) {
  if (wallNow() < goodUntil_) return ready("");
  if (!access_.exec) return ready(access_.tokenFile.empty() ? "" : readTokenFile());
  waiting_.push_back(std::move(ready));
  if (waiting_.size() > 1) return;
  runPlugin(loop_, *access_.exec, [this, &plugin = *access_.exec](const ProcessResult& result) {
    auto error = accept(plugin, result);
    if (!error.empty()) error = fmt::format("the credential plugin {} {}", plugin.command, text::trim(error));
    for (const auto& waiter : std::exchange(waiting_, {})) waiter(error);
  });
}

bool Credentials::refused(std::uint64_t generation) {
  if (generation == generation_) goodUntil_ = {};
  return access_.exec || !access_.tokenFile.empty();
}

std::string Credentials::readTokenFile() {
  try {
    const auto content = readFile(access_.tokenFile, mebibyte);
    if (text::trim(content).empty()) throw InputError(access_.tokenFile + ": the token file is empty");
    token_ = text::trim(content);
    ++generation_;
    goodUntil_ = wallNow() + std::chrono::minutes(1);
  } catch (const InputError& error) {
    // It may be in the middle of being replaced.
    if (token_.empty()) return error.what();
  }
  return "";
}

std::string Credentials::accept(const ExecPlugin& plugin, const ProcessResult& result) {
  if (!result.error.empty()) return result.error;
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
