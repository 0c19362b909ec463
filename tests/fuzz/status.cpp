// One part of a status, which a team may have edited.
#include "downscaler/controller/history.hpp"
#include "downscaler/controller/published_status.hpp"
#include "target.hpp"

using namespace downscaler;  // NOLINT(google-build-using-namespace)

void fuzz(const std::string& input) {
  static json::Parser parser;
  auto node = json::Node::object();
  for (const auto part : controller::statusParts) node.setAt({"data", controller::keyOf(part, "downscaler")}, input);
  const auto configMap = parser.parse(node.dump());
  const auto isJson = [](const std::string& encoded) { return json::Parser().tryParse(encoded).exists(); };
  for (const auto& status : controller::PublishedStatus::readAll(configMap, Symbol("shop"))) {
    require(isJson(status.encode(controller::mostStatusBytes)));
    require(!status.summary().empty());
  }
  const auto now = parseTimestamp("2027-01-08T19:00:00Z");
  require(isJson(controller::encodeHistory(controller::historyIn(configMap), now, controller::mostStatusBytes)));
  require(isJson(controller::encodeSizes(controller::sizesIn(configMap), controller::mostStatusBytes)));
}
