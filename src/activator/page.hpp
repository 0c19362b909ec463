#pragma once

#include <optional>
#include <string>
#include <vector>

#include "downscaler/support/time.hpp"

namespace downscaler::activator {

/// All that the waiting page says.
struct Page {
  enum class State : std::uint8_t { Asleep, Wakeable, Waking, Failing };
  struct Row {
    std::string name;
    std::int64_t ready = 0;
    std::int64_t wanted = 0;
    bool started = false;
  };

  State state = State::Asleep;
  std::string service;
  std::string ns;
  std::optional<Instant> until;
  std::vector<Row> rows;
  bool refused = false;  ///< The cluster did not take our write.

  bool lostAForm = false;  ///< It answers a form, which nobody has received.

  [[nodiscard]] std::string html() const;
  /// Differs once the page has something else to say.
  [[nodiscard]] std::string version() const;
  [[nodiscard]] Seconds refresh() const;
};

/// A whole HTTP reply, after which the connection ends.
struct Reply {
  unsigned status = 503;
  std::string_view body;
  std::string pageVersion;  ///< Empty for plain text.
  Seconds retryAfter{30};

  [[nodiscard]] std::string bytes(bool withBody) const;
};

}  // namespace downscaler::activator
