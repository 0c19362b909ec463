#include "read_reporter.hpp"

#include <fmt/core.h>

#include <utility>

#include "downscaler/support/log.hpp"

namespace downscaler::controller {

ClusterError unreachable(const kube::Client& client, const kube::Response& response) {
  return ClusterError{
      fmt::format("cannot read from the API server at {}: {}", client.options().server, response.describe())};
}

void ReadReporter::warn(Source& source, const Notice& notice, bool leavesWorkUndone) {
  if (source.need == Need::Quiet) return;
  incomplete_ = incomplete_ || leavesWorkUndone;
  const auto text = notice.text();
  if (std::exchange(source.lastWarning, text) == text || options_.quiet) return;
  if (source.need == Need::Optional) return log::info(text, {{"code", nameOf(notice.code)}});
  log::warning(text, {{"code", nameOf(notice.code)}});
}

bool ReadReporter::failed(Source& source, const std::string& what, const kube::Response& response, unsigned failures) {
  const bool final = !options_.watch && kube::isFinal(response, failures);
  const bool hasAnswered = client_.statusCounts().upper_bound(0) != client_.statusCounts().end();
  const bool away = response.status == 0 && (!hasAnswered || (options_.watch && !response.timedOut));
  if (!away && response.status != net::status::unauthorized) {
    if (final || (options_.watch && (failures >= 3 || response.timedOut))) {
      warn(source,
           {Code::ReadFailed, fmt::format("cannot {}: {}", what, response.describe()),
            "what depends on it is not put down until it can be read"},
           final);
    }
    return final;
  }

  if (final) outage_ = unreachable(client_, response);
  std::string message = unreachable(client_, response).what();
  const auto now = client_.loop().now();
  if (options_.watch && (message != lastOutage_ || now >= lastOutageAt_ + std::chrono::minutes(5))) {
    log::warning(message + "; trying again", {{"code", nameOf(Code::ReadFailed)}});
    lastOutage_ = std::move(message);
    lastOutageAt_ = now;
  }
  return final;
}

}  // namespace downscaler::controller
