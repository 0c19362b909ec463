#pragma once

#include "downscaler/policy/filters.hpp"

namespace downscaler::activator {

inline constexpr std::size_t mostHeadBytes = std::size_t{32} * 1024;

/// What a client's first bytes say of it.
struct FirstBytes {
  enum class Sort : std::uint8_t {
    Unclear,     ///< They may yet become HTTP.
    Unfinished,  ///< HTTP, with more of its head to come.
    Malformed,
    TooLarge,
    Balancer,  ///< Asks whether to send us traffic.
    Robot,
    Poll,     ///< The waiting page asks again. Nobody may be looking at it.
    Browser,  ///< Opens a page.
    Form,     ///< A browser submits one.
    Click,    ///< On the waiting page's button.
    Http,     ///< Any other request.
    Opaque,
  };

  Sort sort = Sort::Unclear;
  bool wantsBody = true;
  std::string agent;  ///< Cut short.

  [[nodiscard]] bool isHttp() const { return sort != Sort::Unclear && sort != Sort::Opaque; }
  [[nodiscard]] bool isUserTraffic() const { return sort >= Sort::Browser; }
  [[nodiscard]] bool needsMore() const { return sort <= Sort::Unfinished; }
};

/// For `--activator-ignore-agents`.
inline constexpr std::string_view usualRobots =
    "kube-probe,Prometheus,vm_?(prom|agent),Alloy,GrafanaAgent,OpenTelemetry,otelcol,Datadog,Blackbox,Zabbix,Nagios,"
    "check_http,health.?(check|probe),GoogleHC,Envoy/HC,Traffic.Manager,Pingdom,Uptime,StatusCake,Site24x7,Gatus,"
    "Elastic-Heartbeat,Telegraf,NewRelicPinger,synthetic-monitoring-agent,(?<!cu)bot([-/;) ]|$),crawl,spider,"
    "facebookexternalhit,SkypeUriPreview,WhatsApp,Censys,zgrab,masscan,Nmap,Expanse";

/// The requests that wake nothing.
struct IgnoredRequests {
  policy::Patterns agents{usualRobots, true};
  policy::Patterns paths;
};

FirstBytes readFirstBytes(std::string_view bytes, const IgnoredRequests& ignored);

}  // namespace downscaler::activator
