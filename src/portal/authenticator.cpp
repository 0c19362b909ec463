#include "downscaler/portal/authenticator.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "downscaler/net/secret.hpp"
#include "downscaler/support/error.hpp"

namespace downscaler::portal {
namespace {

namespace status = net::status;

constexpr std::size_t longestName = 256;
constexpr std::size_t mostGroups = 500;

std::string_view onlyField(const net::HttpRequest& request, std::string_view name) {
  if (std::ranges::count_if(request.fields, [&](const auto& field) { return field.first == name; }) > 1)
    throw Refusal(status::badRequest, fmt::format("the header {} comes more than once", name));
  return text::trim(request.field(name));
}

/// Empty for one of Kubernetes' own, which an identity provider must not be able to hand out.
std::string prefixed(const std::string& prefix, std::string_view name) {
  if (name.size() > longestName)
    throw Refusal(status::badRequest, fmt::format("a name is over the limit of {} bytes", longestName));
  const auto isReserved = [](std::string_view word) { return text::lower(word).starts_with("system:"); };
  auto whole = prefix + std::string(name);
  return name.empty() || isReserved(name) || isReserved(whole) ? "" : whole;
}

Instant endIn(json::View body, Instant now) {
  if (body["for"].exists() == body["until"].exists()) throw InputError(R"(give one of "for" and "until")");
  const auto end =
      body["for"].exists() ? now + parseDuration(body["for"].scalar()) : parseTimestamp(body["until"].scalar());
  if (end <= now)
    throw InputError(body["from"].exists() ? "the end is not after the start" : "that is not in the future");
  return end;
}

}  // namespace

std::string hostNameIn(std::string_view authority) {
  if (authority.starts_with('[')) return text::lower(authority.substr(1, authority.find(']') - 1));
  return text::lower(std::ranges::count(authority, ':') == 1 ? authority.substr(0, authority.find(':')) : authority);
}

bool isLoopback(std::string_view host) {
  std::array<unsigned char, 4> address{};
  return host == "localhost" || host == "::1" ||
         (::inet_pton(AF_INET, std::string(host).c_str(), address.data()) == 1 && address.front() == 127);
}

void Authenticator::checkHost(const net::HttpRequest& request) const {
  const auto host = hostNameIn(onlyField(request, "host"));
  if (!isLoopback(host) && !hosts.contains(host))
    throw Refusal(status::forbidden, fmt::format("the host {} is not in --allowed-host", text::quote(host)));
}

Identity Authenticator::identify(const net::HttpRequest& request) const {
  if (!token.empty()) {
    const auto words = text::split(onlyField(request, "authorization"), ' ');
    if (words.size() == 2 && text::equalsIgnoringCase(words[0], "bearer") && net::isSameSecret(words[1], token))
      return {};
    throw Refusal(status::unauthorized, "open the link that `downscaler ui` printed; each run has a new one");
  }
  Identity identity{.user = prefixed(userPrefix, onlyField(request, "x-forwarded-email"))};
  if (identity.user.empty()) identity.user = prefixed(userPrefix, onlyField(request, "x-forwarded-user"));
  if (identity.user.empty()) throw Refusal(status::unauthorized, "the proxy has named no user; sign in");
  for (const auto& [name, value] : request.fields) {
    if (name != "x-forwarded-groups") continue;
    for (const auto group : text::split(value, ',')) identity.groups.insert(prefixed(groupPrefix, group));
  }
  identity.groups.erase("");
  if (identity.groups.size() > mostGroups)
    throw Refusal(status::badRequest, fmt::format("the user has more than the limit of {} groups", mostGroups));
  return identity;
}

void checkWrite(const net::HttpRequest& request) {
  const auto origin = text::lower(onlyField(request, "origin"));
  const auto host = text::lower(request.field("host"));
  const auto site = request.field("sec-fetch-site");
  if ((!origin.empty() && origin != "http://" + host && origin != "https://" + host) ||
      (!site.empty() && site != "same-origin"))
    throw Refusal(status::forbidden, "only the portal's own page may ask for that");
  const auto type = request.field("content-type");
  if (!text::equalsIgnoringCase(text::trim(type.substr(0, type.find(';'))), "application/json"))
    throw Refusal(status::unsupportedType, "send Content-Type: application/json");
}

std::optional<Action> actionNamed(std::string_view name) {
  if (name == "wake") return Action::Wake;
  if (name == "sleep") return Action::Sleep;
  return name == "cancel" ? std::optional(Action::Cancel) : std::nullopt;
}

operations::OverrideRequest overrideOf(Action action, std::string_view body, Instant now) try {
  json::Parser parser;
  const auto object = parser.parse(text::trim(body).empty() ? "{}" : body);
  if (!object.isObject()) throw InputError(R"(send an object, like {"for": "2h", "reason": ""})");
  object.forEachMember([](std::string_view key, json::View) {
    const std::vector<std::string> known{"for",     "until",      "reason", "id",   "from",
                                         "replace", "keepLonger", "ends",   "shown"};
    if (std::ranges::count(known, key) == 0)
      throw InputError(text::quote(key) + " is not known", "there are " + text::join(known, ", "));
  });
  if (action == Action::Sleep && (object["id"].exists() || object["from"].exists()))
    throw InputError(R"(only a wake takes "id" and "from")");
  auto id = object["id"].exists() ? policy::parseWakeId(object["id"].scalar()) : "";
  for (const auto* key : {"replace", "keepLonger"}) {
    if (object[key].exists() && !object[key].boolean())
      throw InputError(fmt::format(R"("{}" must be true or false)", key));
  }
  if (object["ends"].exists() && !object["ends"].isArray())
    throw InputError(R"("ends" must be a list of the ids of wakes)");
  const bool replaces = object["replace"].boolean() == true;
  const auto shown = object["shown"].exists() ? std::optional(object["shown"].texts()) : std::nullopt;
  if (action == Action::Cancel)
    return {.id = id, .ends = object["ends"].texts(), .shown = shown, .replaces = replaces, .cancelsBoth = true};

  const auto start = object["from"].exists() ? std::max(parseTimestamp(object["from"].scalar()), now) : now;
  if (object["from"].exists() && id.empty()) id = operations::madeUpId(std::random_device()());

  if (object["reason"].exists() && !object["reason"].isString()) throw InputError(R"("reason" must be a text)");
  operations::OverrideRequest request{.action = action == Action::Wake ? policy::Action::Wake : policy::Action::Sleep,
                                      .until = endIn(object, start),
                                      .id = id,
                                      .from = start > now ? std::optional(start) : std::nullopt,
                                      .reason = std::string(text::trim(object["reason"].text())),
                                      .ends = object["ends"].texts(),
                                      .shown = shown,
                                      .replaces = replaces,
                                      .keepsLonger = object["keepLonger"].boolean() == true};
  if (request.reason.size() > operations::longestReason)
    throw InputError(fmt::format("the reason is longer than the limit of {} bytes", operations::longestReason));
  return request;
} catch (const InputError& error) {
  throw Refusal(status::badRequest, error.what());
}

PreviewRequest previewAskedFor(std::string_view body, Instant now) {
  json::Parser parser;
  const auto object = parser.tryParse(body);
  const auto action = actionNamed(object["action"].text());
  if (!action || !object["body"].isObject())
    throw Refusal(status::badRequest, R"(send an object with "action", "namespaces" and "body")");
  return {overrideOf(*action, object["body"].dump(), now), object["namespaces"].texts()};
}

}  // namespace downscaler::portal
