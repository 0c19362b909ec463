#include "downscaler/controller/daemon.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "downscaler/net/http_server.hpp"
#include "downscaler/policy/policy_file.hpp"
#include "downscaler/support/log.hpp"
#include "reloader.hpp"

namespace downscaler::controller {
namespace {

net::HttpReply answer(const Controller& controller, const net::HttpRequest& request, bool withMetrics) {
  const auto& path = request.path;
  if (request.method != "GET") return {.status = 405, .body = "only GET and HEAD\n"};
  if (path == "/healthz" || (path == "/readyz" && controller.synced())) return {.body = "ok\n"};
  if (path == "/readyz") return {.status = 503, .body = "still reading the cluster\n"};
  if (path == "/metrics" && withMetrics)
    return {.body = controller.metrics(), .contentType = "text/plain; version=0.0.4; charset=utf-8"};
  return {.status = 404, .body = "not found\n"};
}

}  // namespace

void runDaemon(net::SystemLoop& loop, Controller& controller, plan::Planner& planner, const DaemonOptions& options,
               PublishedSettings settings) {
  std::deque<net::HttpServer> servers;
  const auto listen = [&](Port port, std::string_view flag) {
    if (port.number == 0) return;
    try {
      servers.emplace_back(loop, net::HttpServer::Options{options.bindAddress, port.number},
                           [&controller, withMetrics = port.number == options.metricsPort.number](
                               const net::HttpRequest& request, net::Responder& responder) {
                             responder.reply(answer(controller, request, withMetrics));
                             return nullptr;
                           });
    } catch (const std::runtime_error& error) {
      const auto message = fmt::format("cannot listen on port {}: {}; choose another with {}, or 0 for none",
                                       port.number, error.what(), flag);
      if (port.chosen) throw std::runtime_error(message);
      log::warning(message);
    }
  };
  listen(options.healthPort, "--health-port");
  if (options.metricsPort.number != options.healthPort.number) listen(options.metricsPort, "--metrics-port");

  std::deque<Reloader> reloaders;
  const auto onTried = [&](const std::string& name, const std::optional<RejectedFile>& rejected) {
    std::erase_if(settings.rejected, [&](const RejectedFile& file) { return file.name == name; });
    if (rejected) settings.rejected.push_back(*rejected);
    controller.publish(settings);
  };
  const auto reload = [&](const std::string& path, const std::string& name, Reloader::Load load) {
    const bool rejected = std::ranges::count(settings.rejected, name, &RejectedFile::name) > 0;
    reloaders.emplace_back(loop, path, name, rejected, std::move(load), onTried);
  };
  for (const auto& file : options.calendars) {
    reload(file.path, SettingsFiles::calendarName(file.name), [&](const std::string& content) {
      auto [holidays, warnings] = parseCalendarFile(file, content, loop.instant());
      logWarnings(file, warnings);
      settings.files.calendars[file.name] = holidays;
      planner.setCalendar(file.name, std::move(holidays));
      controller.reconsiderAll();
    });
  }
  if (!options.policyFile.empty()) {
    reload(options.policyFile, std::string(SettingsFiles::policyName), [&](const std::string& content) {
      planner.setRulebook(policy::loadPolicyFile(content, options.policyFile, planner.resolver().config()));
      settings.files.policy = content;
      controller.reconsiderAll();
    });
  }
  controller.publish(settings);

  bool stopped = false;
  const auto signal = loop.onTerminate([&] {
    log::info("stopping");
    controller.stop([&] { stopped = true; });
  });
  loop.runUntil([&] { return stopped; });
}

}  // namespace downscaler::controller
