#include "input/settings.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "downscaler/support/log.hpp"
#include "output/local_time.hpp"

namespace downscaler::cli {
namespace {

using policy::Key;

auto wholeNumberUpTo(unsigned most) {
  return [most](std::string_view value) {
    const auto number = text::parseInteger(value);
    if (!number || *number < 0 || *number > most)
      throw InputError(fmt::format("write a whole number from 0 to {}", most));
    return static_cast<unsigned>(*number);
  };
}

Seconds atLeastASecond(std::string_view value) { return std::max(parseDuration(value), Seconds(1)); }

Seconds parseQuietPeriod(std::string_view value) {
  if (parseDuration(value) > schedule::oneDay) throw InputError("it is longer than the limit of 24h");
  return atLeastASecond(value);
}

policy::Patterns parsePatterns(std::string_view value) { return policy::Patterns(value); }

policy::Filters filtersOf(const Arguments& arguments) {
  policy::Filters filters;
  if (!arguments.isOn("all-namespaces"))
    filters.namespaces = arguments.read("namespace", parseNamespaces).value_or(filters.namespaces);
  const auto patterns = [&](std::string_view flag) {
    return arguments.read(flag, parsePatterns).value_or(policy::Patterns());
  };
  if (arguments.find("exclude-namespaces") != nullptr) filters.excludedNamespaces = patterns("exclude-namespaces");
  filters.allowKubeSystem = arguments.isOn("allow-kube-system");
  filters.excludedNames = arguments.find("exclude-deployments") != nullptr
                              ? patterns("exclude-deployments")
                              : policy::Patterns("py-kube-downscaler,kube-downscaler,downscaler");
  filters.matchingLabels = patterns("matching-labels");
  filters.ownNamespace = kube::podNamespace(arguments.environment);
  filters.ownDeployment = arguments.deployment;
  filters.ownPod = variable(arguments.environment, "POD_NAME");
  if (filters.ownPod.empty()) filters.ownPod = kube::hostName();
  return filters;
}

enum class PodsForce : std::uint8_t { Nothing, Namespace, Cluster };

PodsForce podsForceOf(const Arguments& arguments) {
  const auto parse = [](std::string_view value) {
    if (text::equalsIgnoringCase(value, "namespace")) return PodsForce::Namespace;
    const auto on = text::equalsIgnoringCase(value, "cluster") ? true : text::parseBoolean(value);
    if (!on) throw InputError("write cluster, namespace or false");
    return *on ? PodsForce::Cluster : PodsForce::Nothing;
  };
  // A policy means many teams, none of which should keep the others up.
  return arguments.read("pod-force-uptime", parse)
      .value_or(arguments.text("policy").empty() ? PodsForce::Cluster : PodsForce::Namespace);
}

bool hasActivator(const Arguments& arguments) {
  return !arguments.text("activator-address").empty() ||
         (arguments.published != nullptr && arguments.published->hasActivator);
}

policy::Config configOf(const Arguments& arguments, schedule::Calendars calendars) {
  policy::Config config{.spanDefaults = {.days = arguments.read("default-weekframe", schedule::parseDays),
                                         .zone = arguments.read("default-timezone", schedule::Zone::named)},
                        .calendars = std::move(calendars),
                        .filters = filtersOf(arguments),
                        .explicitInclude = arguments.isOn("explicit-include"),
                        .deploymentTimeAnnotation = arguments.text("deployment-time-annotation"),
                        .podsForceOwnNamespaceOnly = podsForceOf(arguments) == PodsForce::Namespace};
  config.quietPeriod = arguments.read("quiet-period", parseQuietPeriod).value_or(config.quietPeriod);
  config.hasActivityQuery = !arguments.text("activity-query").empty();
  if (config.hasActivityQuery == arguments.text("prometheus").empty() && arguments.command->name != "restore")
    throw UsageError("--prometheus and --activity-query go together");
  if (arguments.published != nullptr && arguments.published->hasActivityQuery) config.hasActivityQuery = true;
  config.lacksActivator = arguments.command->name.empty() && !arguments.isOn("once") && !hasActivator(arguments);
  for (const auto key : policy::allKeys()) {
    const auto* given = flagOf(key).empty() ? nullptr : arguments.find(flagOf(key));
    if (given == nullptr) continue;
    const auto level = given->wasTyped() ? policy::Level::Flag : policy::Level::Environment;
    config.globals[key] = {.text = given->values.back(), .level = level, .name = given->origin};
  }
  if (arguments.isOn("upscale-target-only"))
    config.globals.insert({Key::UpscaleExcluded, {.text = "false", .name = "--upscale-target-only"}});
  return config;
}

plan::Planner plannerOf(policy::Config config, plan::Goal goal) {
  try {
    return plan::Planner(std::move(config), goal);
  } catch (const InputError& error) {
    throw UsageError(error.what());
  }
}

net::Headers impersonationOf(const Arguments& arguments) {
  net::Headers headers;
  for (const auto& [flag, header] : {std::pair("as", "Impersonate-User"), std::pair("as-group", "Impersonate-Group"),
                                     std::pair("as-uid", "Impersonate-Uid")}) {
    for (const auto& value : arguments.all(flag)) headers.emplace_back(header, value);
  }
  if (!headers.empty() && arguments.all("as").size() != 1) throw UsageError("name one user with --as");
  return headers;
}

controller::Options optionsOf(const Arguments& arguments) {
  controller::Options options;
  options.mirror.podForceUptime = podsForceOf(arguments) != PodsForce::Nothing;
  options.mirror.namespacePollInterval =
      arguments.read("interval", atLeastASecond).value_or(options.mirror.namespacePollInterval);
  options.dryRun = arguments.isOn("dry-run");
  options.mirror.keepPodLabels = hasActivator(arguments);
  options.events = arguments.isOn("enable-events", arguments.command->name.empty() && !arguments.isOn("once"));
  options.readyTimeout = arguments.read("ready-timeout", atLeastASecond).value_or(options.readyTimeout);
  options.wakeRate = arguments.read("wake-rate", parseNonNegative).value_or(0);
  return options;
}

kube::ClientOptions clientOptionsOf(const Arguments& arguments, const kube::Access& access) {
  constexpr double goDefaultQps = 500;
  kube::ClientOptions options{.server = access.endpoint.url()};
  options.timeout = arguments.read("api-server-timeout", atLeastASecond).value_or(options.timeout);
  options.watchTimeout = arguments.read("watch-timeout", atLeastASecond).value_or(options.watchTimeout);
  const auto burst = arguments.read("burst", wholeNumberUpTo(INT32_MAX)).value_or(0);
  options.qps = arguments.read("qps", parseNumber).value_or(burst > 0 ? goDefaultQps : 0);
  options.burst = burst > 0 ? burst : std::max(std::ceil(options.qps), 1.0);
  return options;
}

}  // namespace

std::string parseIpAddress(std::string_view value) {
  std::string address(value);
  in6_addr parsed{};
  if (::inet_pton(AF_INET, address.c_str(), &parsed) != 1 && ::inet_pton(AF_INET6, address.c_str(), &parsed) != 1) {
    throw InputError("write an IP address, such as 127.0.0.1");
  }
  return address;
}

double parseNumber(std::string_view text) {
  const auto number = text::parseNumber(text);
  if (!number) throw InputError("write a number, with a point before any decimals");
  return *number;
}

double parseNonNegative(std::string_view text) {
  const auto number = parseNumber(text);
  if (number < 0) throw InputError("write a number from 0 up");
  return number;
}

std::uint16_t parsePort(std::string_view value) {
  return static_cast<std::uint16_t>(wholeNumberUpTo(UINT16_MAX)(value));
}

Namespaces parseNamespaces(std::string_view value) {
  Namespaces names;
  for (const auto item : text::items(value)) {
    const auto name = text::lower(item);
    if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
      throw InputError(
          fmt::format("{} is not a namespace; write exact names with commas between them", text::quote(item)));
    }
    names.insert(name);
  }
  return names;
}

controller::DaemonOptions daemonOptionsOf(const Arguments& arguments) {
  controller::DaemonOptions options{.calendars = calendarFilesOf(arguments),
                                    .policyFile = arguments.text("policy"),
                                    .bindAddress = arguments.read("bind-address", parseIpAddress).value_or("")};
  for (const auto& [flag, port] :
       {std::pair("health-port", &options.healthPort), std::pair("metrics-port", &options.metricsPort)}) {
    if (const auto number = arguments.read(flag, parsePort)) *port = {.number = *number, .chosen = true};
  }
  if (!arguments.isOn("metrics", true)) options.metricsPort = {};
  return options;
}

controller::Tries triesOf(const Arguments& arguments) {
  controller::Tries tries;
  for (const auto& [flag, count] : {std::pair("max-retries-on-conflict", &tries.onConflict),
                                    std::pair("max-retries-on-throttling", &tries.onThrottling)}) {
    *count = std::clamp<unsigned>(arguments.read(flag, wholeNumberUpTo(INT32_MAX)).value_or(0) + 1, *count, UINT8_MAX);
  }
  return tries;
}

operations::Prices pricesOf(const Arguments& arguments) {
  operations::Prices prices{.coreHour = arguments.read("cpu-price", parseNonNegative),
                            .gibHour = arguments.read("memory-price", parseNonNegative),
                            .currency = arguments.text("currency")};
  for (const auto& list : arguments.all("price")) {
    for (const auto item : text::items(list)) {
      const auto parts = text::split(item, '=');
      const auto name = text::lower(parts.empty() ? "" : parts.front());
      const auto price = parts.size() == 2 ? text::parseNumber(parts.back()).value_or(-1) : -1;
      if (price < 0 || (name.find('/') == std::string::npos && name != workload::resource::loadBalancer))
        throw UsageError(fmt::format(
            "--price {}: write an extended resource or loadbalancer, and its price, like nvidia.com/gpu=2.5",
            text::quote(item)));
      prices.others[name] = price;
    }
  }
  if (!prices.currency.empty() && !prices.given())
    log::warning("--currency has no effect without --cpu-price, --memory-price or --price");
  return prices;
}

operations::Settings settingsOf(const Arguments& arguments, plan::Goal goal, const FileReader& reader,
                                const LastGoodFiles& lastGood) {
  FileLoader loader(arguments, reader, lastGood);
  auto config = configOf(arguments, loader.loadCalendars());
  config.ruleSet = loader.loadPolicy(config);
  auto kinds = loader.loadKinds();

  operations::Settings settings(plannerOf(std::move(config), goal), std::move(kinds));
  if (arguments.incomplete || loader.skippedAny()) settings.known = operations::Settings::Known::Nothing;
  std::move(loader).describeIn(settings);
  settings.options = optionsOf(arguments);
  const auto daemon = daemonOptionsOf(arguments);
  settings.activator = {arguments.isOn("activator-target-ref"), {daemon.healthPort.number, daemon.metricsPort.number}};
  const auto controller = text::lower(arguments.text("admission-controller"));
  if (!controller.empty() && controller != "kyverno" && controller != "gatekeeper") {
    throw UsageError(fmt::format("--admission-controller {}: write kyverno or gatekeeper, or leave it out",
                                 text::quote(controller)));
  }
  return settings;
}

void announce(const operations::Settings& settings, const Arguments& arguments) {
  const auto& kinds = settings.kinds;
  const auto resolved = settings.planner.resolver().resolve({});
  const auto& policy = *resolved;
  std::vector<std::string> names;
  for (const auto& kind : kinds.rows()) {
    if (kind.included) names.push_back(kind.resource());
  }
  const auto& filters = settings.config().filters;
  const std::vector<std::string> namespaces(filters.namespaces.begin(), filters.namespaces.end());
  log::info(fmt::format("downscaler {}{}: {} in {}", DOWNSCALER_VERSION, settings.options.dryRun ? ", dry run" : "",
                        text::join(names, ", "), namespaces.empty() ? "all namespaces" : text::join(namespaces, ", ")));
  for (const auto& entry : policy.entries) log::info(entry.describe());
  if (const auto& ruleSet = settings.config().ruleSet)
    log::info(fmt::format("the policy has {} and {}", text::counted(ruleSet->rules.size(), "rule"),
                          text::counted(ruleSet->schedules.size(), "schedule")));
  if (policy.entry(Key::DowntimeMaxReplicas) == nullptr) {
    log::info(kinds.named("hpa")->included
                  ? "downtime-max-replicas defaults to keep, since --include-resources names horizontalpodautoscalers"
                  : "downtime-max-replicas defaults to downtime-replicas: an HPA's max is lowered with its min");
  }

  for (const auto& problem : policy.problems) log::notice(problem);
  for (const auto& [file, warnings] : settings.calendars) controller::logWarnings(file, warnings);
  if (policy.usesPeriods() && !(policy.uptime.schedule->isAlways() && policy.downtime.schedule->isNever())) {
    log::warning(
        "a period is set, so the default uptime and downtime apply only where both periods are annotated \"never\"");
  }
  for (const auto& ns : namespaces) {
    if (filters.scopeOf(ns) == policy::Scope::Inside) continue;
    log::warning(
        fmt::format("namespace {} is in --namespace and also in --exclude-namespaces; nothing there is put down", ns));
  }
  if (!arguments.text("admission-controller").empty()) {
    log::warning("--admission-controller creates no policy: where jobs are included, they are suspended instead");
  }
}

Cluster::Cluster(const Arguments& arguments)
    : transport(loop,
                kube::findAccess({.kubeconfig = arguments.text("kubeconfig"),
                                  .context = arguments.text("context"),
                                  .impersonation = impersonationOf(arguments)},
                                 arguments.environment),
                "downscaler/" DOWNSCALER_VERSION),
      client(loop, transport, clientOptionsOf(arguments, transport.access())) {}

void warnOfUnusedCluster(const Arguments& arguments) {
  const auto daemon = text::lower(arguments.text("daemon"));
  if (daemon.empty() || daemon == "none") arguments.warnOfIgnored(group::cluster, "on files");
}

Instant wallClock() { return std::chrono::floor<Seconds>(std::chrono::system_clock::now()); }

Instant timeOf(const Arguments& arguments) {
  const auto now = wallClock();
  return arguments.read("at", [&](std::string_view value) { return parseLocalTime(value, now); }).value_or(now);
}

std::string outputOf(const Arguments& arguments, const std::vector<std::string>& formats) {
  const auto parse = [&](std::string_view value) {
    auto format = text::lower(value);
    if (std::ranges::find(formats, format) == formats.end())
      throw InputError("write one of " + text::join(formats, ", "));
    return format;
  };
  return arguments.read("output", parse).value_or(formats.front());
}

}  // namespace downscaler::cli
