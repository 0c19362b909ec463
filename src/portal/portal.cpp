#include "downscaler/portal/portal.hpp"

#include <fmt/core.h>

#include "api.hpp"
#include "downscaler/net/tcp.hpp"
#include "portal_page.hpp"
#include "portal_script.hpp"
#include "portal_style.hpp"

namespace downscaler::portal {
namespace {

namespace status = net::status;

net::HttpServer::Options serverOptionsOf(const Options& options) {
  return {.address = options.address,
          .port = options.port,
          .mostHeadBytes = 32 * 1024,  // A proxy passes its cookies on.
          .mostBodyBytes = 4096,
          .mostConnections = 1000,
          .fields = {{"Content-Security-Policy",
                      "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
                      "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
                     {"X-Content-Type-Options", "nosniff"},
                     {"Referrer-Policy", "same-origin"},
                     {"Cross-Origin-Resource-Policy", "same-origin"},
                     {"Cache-Control", "no-store"}}};
}

net::HttpReply assetFor(const net::HttpRequest& request) {
  const auto asset = [&](std::string_view content, std::string_view type) {
    if (request.method != "GET") throw Refusal(status::methodNotAllowed, "this takes GET");
    return net::HttpReply{.body = std::string(content), .contentType = fmt::format("text/{}; charset=utf-8", type)};
  };
  if (request.path == "/") return asset(portalPage, "html");
  if (request.path == "/portal.css") return asset(portalStyle, "css");
  if (request.path == "/portal.js") return asset(portalScript, "javascript");
  throw Refusal(status::notFound, "there is no such page");
}

class Portal {
 public:
  Portal(net::SystemLoop& loop, kube::Client& client, const Options& options)
      : loop_(loop),
        options_(options),
        cluster_(client, options, [this](const Symbol& ns) { list_.reconsider(ns); }),
        list_(client, cluster_, options.namespaces),
        api_(client, options, cluster_, list_) {
    try {
      server_.emplace(loop, serverOptionsOf(options), std::bind_front(&Portal::handle, this));
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(
          fmt::format("cannot listen on port {}: {}; choose another with --port", options.port, error.what()));
    }
  }

  void run(const std::function<void(std::uint16_t)>& onReady) {
    bool stopped = false;
    const auto signal = loop_.onTerminate([&] { stopped = true; });
    loop_.runUntil([&] { return stopped || list_.ready() || cluster_.failureAtStart(); });
    if (const auto failure = cluster_.failureAtStart()) std::rethrow_exception(failure);
    if (!stopped) onReady(server_->port());
    loop_.runUntil([&] { return stopped; });
  }

 private:
  net::Handle handle(const net::HttpRequest& request, net::Responder& responder) {
    constexpr std::string_view apiRoot = "/api/v1/";
    try {
      // The kubelet comes by the pod's address.
      if (request.path == "/readyz") {
        responder.reply({.status = list_.ready() ? 200 : status::unavailable});
        return nullptr;
      }
      options_.authenticator.checkHost(request);
      if (request.path.starts_with(apiRoot))
        return api_.handle(options_.authenticator.identify(request), request.path.substr(apiRoot.size()), request,
                           responder);
      responder.reply(assetFor(request));
    } catch (const Refusal& refusal) {
      responder.reply(replyTo(refusal));
    }
    return nullptr;
  }

  net::SystemLoop& loop_;
  const Options& options_;
  ClusterWatcher cluster_;
  NamespaceList list_;
  Api api_;
  std::optional<net::HttpServer> server_;
};

}  // namespace

void serve(net::SystemLoop& loop, kube::Client& client, const Options& options,
           const std::function<void(std::uint16_t)>& onReady) {
  net::SystemSockets(loop).allowMostOpenFiles();
  Portal(loop, client, options).run(onReady);
}

}  // namespace downscaler::portal
