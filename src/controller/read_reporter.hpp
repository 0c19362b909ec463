#pragma once

#include <optional>

#include "downscaler/controller/mirror.hpp"
#include "downscaler/support/notice.hpp"

namespace downscaler::controller {

/// How much it matters if a kind cannot be read.
enum class Need : std::uint8_t {
  Required,
  Wanted,
  Optional,  ///< It serves a feature that may not be in use, so its lack is no warning.
  Quiet
};

/// Says what cannot be read, each thing once, and when a command should stop trying.
class ReadReporter {
 public:
  /// One reader's latest warning, so that it is not repeated.
  struct Source {
    Need need = Need::Required;
    std::string lastWarning;
  };

  ReadReporter(const kube::Client& client, const MirrorOptions& options) : client_(client), options_(options) {}

  /// `leavesWorkUndone` makes a command fail.
  void warn(Source& source, const Notice& notice, bool leavesWorkUndone);
  /// For any failure but a refusal. `what` is like `list pods in all namespaces`. Returns whether to stop trying.
  bool failed(Source& source, const std::string& what, const kube::Response& response, unsigned failures);

  [[nodiscard]] bool incomplete() const { return incomplete_; }
  [[nodiscard]] const std::optional<ClusterError>& outage() const { return outage_; }

 private:
  const kube::Client& client_;
  const MirrorOptions& options_;
  bool incomplete_ = false;
  std::optional<ClusterError> outage_;
  std::string lastOutage_;
  net::TimePoint lastOutageAt_;
};

}  // namespace downscaler::controller
