#pragma once

#include <set>
#include <string>

#include "downscaler/net/http.hpp"
#include "downscaler/support/json.hpp"
#include "downscaler/support/symbol.hpp"

namespace downscaler::controller {

/// PromQL whose series above 0 name the namespaces that are in use.
struct ActivityQuery {
  struct Answer {
    std::set<Symbol> named;  ///< By any series.
    std::set<Symbol> busy;
    std::string failure;   ///< Empty if a namespace that is not busy can be trusted to be quiet.
    bool isEmpty = false;  ///< That is too little to call anything idle, but a quiet evening looks so too.
  };

  net::Transport* prometheus = nullptr;
  std::string expression;
  std::string parameters;  ///< Those of the server's URL, escaped.

  /// The series of an answer. They last as long as its parser.
  struct Series {
    std::vector<json::View> all;
    std::string failure;  ///< With some series, it is why others may be missing.
    bool isPartial = false;
    bool isTooLarge = false;
  };

  [[nodiscard]] net::Request request(std::string_view endpoint = "query") const;
  static Series seriesIn(const net::Response& response, std::string_view resultType, json::Parser& parser);
  static Answer read(const net::Response& response);
};

}  // namespace downscaler::controller
