// Turns the YAML parser's events into JSON. yaml-cpp's own tree would take some 500 bytes for each value.
#pragma once

#include <yaml-cpp/exceptions.h>

#include "downscaler/support/yaml.hpp"

namespace downscaler::yaml {

inline constexpr std::string_view hardSpace = "\u00a0";

/// The text may be valid, but is past a limit.
class TooLarge : public YAML::Exception {
 public:
  using YAML::Exception::Exception;
};

struct ConversionOptions {
  std::size_t lineDepth = 0;
  std::size_t aliasBytes = 0;  ///< How much the aliases may add in all.
};

/// Each of YAML's tokens needs at least one punctuation mark.
std::size_t punctuationIn(std::string_view text);

/// Throws YAML::Exception.
std::vector<Document> convert(std::string_view text, ConversionOptions options);

}  // namespace downscaler::yaml
