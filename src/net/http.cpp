#include "downscaler/net/http.hpp"

#include <fmt/core.h>

#include <utility>

#include "downscaler/support/error.hpp"
#include "downscaler/support/json.hpp"

namespace downscaler::net {

std::string Response::describe() const {
  if (!error.empty()) return error;
  if (status == status::unauthorized) return "401 Unauthorized: the server does not accept these credentials";
  json::Parser parser;
  const auto message = parser.tryParse(body)["message"].text();
  return fmt::format("{} {}", status, text::prefix(text::trim(message.empty() ? body : message), 600));
}

bool LineSplitter::feed(std::string_view bytes, const std::function<bool(std::string_view)>& onLine) {
  while (!bytes.empty()) {
    const auto end = bytes.find('\n');
    auto line = bytes.substr(0, end);
    if (partial_.size() + line.size() > limit_)
      throw InputError(fmt::format("a line is longer than the limit of {} bytes", limit_));
    if (end == std::string_view::npos) {
      partial_ += line;
      break;
    }
    const auto whole = partial_.empty() ? std::string() : std::exchange(partial_, {}).append(line);
    if (!whole.empty()) line = whole;
    if (!text::trim(line).empty() && !onLine(line)) return false;
    bytes.remove_prefix(end + 1);
  }
  return true;
}

}  // namespace downscaler::net
