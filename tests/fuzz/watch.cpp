// However a reply is cut into reads, it must give the same events.
#include "downscaler/net/reply_parser.hpp"
#include "target.hpp"

using namespace downscaler;  // NOLINT(google-build-using-namespace)

namespace {

std::vector<std::string> eventsOf(std::string_view reply, std::size_t readSize) {
  std::vector<std::string> events;
  net::Response response;
  net::LineSplitter lines;
  const auto onLine = [&](std::string_view line) { return !events.emplace_back(line).empty(); };
  net::ReplyParser parser(response, [&](std::string_view bytes) { return lines.feed(bytes, onLine); }, false);
  bool over = false;
  for (std::size_t start = 0; start < reply.size() && !over; start += readSize)
    over = parser.feed(reply.substr(start, readSize));
  if (!over) parser.endOfStream();
  require(!response.describe().empty());
  return events;
}

}  // namespace

void fuzz(const std::string& input) {
  require(eventsOf(input, input.size()) == eventsOf(input, 1 + (input.size() % 7)));
}
