#pragma once

#include <string>
#include <string_view>

#include "downscaler/kube/access.hpp"

namespace downscaler::kube {

/// For one segment of a path or one value of a query.
std::string escape(std::string_view text);

/// `proxyUrl` beats HTTPS_PROXY, HTTP_PROXY and NO_PROXY. Throws InputError, which never repeats a password.
Endpoint parseEndpoint(std::string_view serverUrl, std::string_view proxyUrl, const Environment& environment);

std::string encodeBase64(std::string_view bytes);
/// Throws InputError.
std::string decodeBase64(std::string_view text);

}  // namespace downscaler::kube
