#include "downscaler/controller/activity_query.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "downscaler/net/url.hpp"
#include "downscaler/support/text.hpp"

namespace downscaler::controller {

namespace {

constexpr std::size_t largestAnswer = 8 * mebibyte;
constexpr std::size_t mostAnswerValues = 500'000;

/// Why some series may be missing; empty if the answer is whole.
std::string whyPartial(json::View root) {
  if (root["isPartial"].boolean() == true) return "the answer is partial";
  for (const auto warning : root["warnings"].items()) {
    // Remarks on the expression begin so. Other warnings are of a store that did not answer.
    if (!warning.text().starts_with("PromQL "))
      return fmt::format("the answer may be partial: {}", text::quote(warning.text()));
  }
  return "";
}

}  // namespace

net::Request ActivityQuery::request(std::string_view endpoint) const {
  auto path = fmt::format("/api/v1/{}?query={}", endpoint, net::escape(expression));
  if (!parameters.empty()) path += "&" + parameters;
  // With a store down, Thanos and VictoriaMetrics would otherwise answer with what the other stores have.
  for (const auto& [name, value] : {std::pair("partial_response", "false"), std::pair("deny_partial_response", "1")}) {
    if (path.find(fmt::format("&{}=", name)) == std::string::npos) path += fmt::format("&{}={}", name, value);
  }
  return {.path = std::move(path), .timeout = Seconds(30), .bodyLimit = largestAnswer};
}

ActivityQuery::Series ActivityQuery::seriesIn(const net::Response& response, std::string_view resultType,
                                              json::Parser& parser) {
  if (response.tooLarge || json::mostValuesIn(response.body) > mostAnswerValues) {
    return {.failure = fmt::format("the answer has more than the limit of {} MiB or {} values; put the query inside "
                                   "sum by (namespace) (...)",
                                   largestAnswer / mebibyte, mostAnswerValues),
            .isTooLarge = true};
  }
  const auto root = parser.tryParse(response.body);
  if (const auto error = root["error"].text(); !error.empty()) {
    return {.failure = fmt::format("Prometheus says {}", text::quote(error)),
            .isTooLarge = error.find("too many samples") != std::string_view::npos};
  }
  if (!response.ok()) return {.failure = response.describe()};
  if (root["data"]["resultType"].text() != resultType)
    return {.failure =
                fmt::format("the answer is not {} vector; check the URL, and put a range inside rate() or increase()",
                            resultType == "matrix" ? "a range" : "an instant")};
  const auto why = whyPartial(root);
  return {.all = root["data"]["result"].items(), .failure = why, .isPartial = !why.empty()};
}

ActivityQuery::Answer ActivityQuery::read(const net::Response& response) {
  json::Parser parser;
  const auto found = seriesIn(response, "vector", parser);
  const auto& all = found.all;
  Answer answer{.failure = found.failure};
  for (const auto series : all) {
    const auto ns = series["metric"]["namespace"].text();
    const auto sample = series["value"].items();
    if (ns.empty() || sample.size() != 2) continue;
    answer.named.emplace(ns);
    if (std::strtod(sample.back().scalar().c_str(), nullptr) > 0) answer.busy.emplace(ns);
  }
  answer.isEmpty = answer.failure.empty() && all.empty();
  if (answer.failure.empty() && answer.named.empty())
    answer.failure = all.empty() ? "it returns nothing at all" : "no series has the label namespace";
  return answer;
}

}  // namespace downscaler::controller
