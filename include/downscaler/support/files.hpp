#pragma once

#include <functional>
#include <map>
#include <string>

namespace downscaler {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20U;

/// The whole file; `-` is standard input. Throws FileError, also if it is larger than the limit.
std::string readFile(const std::string& path, std::size_t limitBytes);

/// A kinds file or a calendar.
inline std::string readSettingsFile(const std::string& path) { return readFile(path, 4 * mebibyte); }

using Environment = std::map<std::string, std::string, std::less<>>;

/// Empty if unset.
std::string variable(const Environment& environment, std::string_view name);

}  // namespace downscaler
