// However a client's bytes are cut into reads, they must be taken for the same thing.
#include "downscaler/activator/first_bytes.hpp"

#include "target.hpp"

using namespace downscaler;  // NOLINT(google-build-using-namespace)

void fuzz(const std::string& input) {
  static const activator::IgnoredRequests ignored{.paths = policy::Patterns("/healthz")};
  const auto whole = activator::readFirstBytes(input, ignored);
  require(whole.agent.size() <= 300);
  require(!whole.needsMore() || input.size() < activator::mostHeadBytes + 32);

  const std::size_t step = 1 + (input.size() / 16);
  for (std::size_t size = 0; size < input.size(); size += step) {
    const auto part = activator::readFirstBytes(std::string_view(input).substr(0, size), ignored);
    require(part.needsMore() || (part.sort == whole.sort && part.agent == whole.agent));
  }
}
