#pragma once

#include "downscaler/support/json_writer.hpp"
#include "service_proxy.hpp"

namespace downscaler::activator {

/// Leads the Service to the proxy, which it opens. Throws std::runtime_error.
json::Node sliceFor(const Name& name, const Service& service, ServiceProxy& proxy, const Options& options);

/// The next write that turns `present` into `wanted`; unset if they agree. Either may be missing.
std::optional<net::Request> nextWrite(const Name& service, const EndpointSlice* present,
                                      std::optional<json::Node> wanted);

}  // namespace downscaler::activator
