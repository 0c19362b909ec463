#include "page.hpp"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "downscaler/support/text.hpp"
#include "waiting_page.hpp"

namespace downscaler::activator {
namespace {

using State = Page::State;

constexpr std::string_view lostFormNotice =
    R"(<p id="lost-form" class="notice"><strong>Your form was not delivered.</strong> )"
    "Once the application is awake, go back and send it again.</p>";

std::string escaped(std::string_view words) {
  std::string result(words);
  for (const auto& [plain, entity] : {std::pair("&", "&amp;"), std::pair("<", "&lt;"), std::pair(">", "&gt;"),
                                      std::pair("\"", "&quot;"), std::pair("{", "&#123;")}) {
    result = text::replaceAll(result, plain, entity);
  }
  return result;
}

std::string rowsOf(const Page& page) {
  std::string html;
  for (const auto& [name, ready, wanted, started] : page.rows) {
    const auto state = started ? fmt::format("{} of {} ready", std::min(ready, wanted), wanted) : "Waiting its turn";
    const auto* progress = ready >= wanted ? "done" : "busy";
    html += fmt::format(R"(<li class="{}"><span class="name">{}</span> <span class="state">{}</span></li>)",
                        started ? progress : "", escaped(name), state);
  }
  return fmt::format(R"(<ul aria-label="Progress">{}</ul>)", html);
}

std::string sleepOf(const Page& page) {
  const auto until =
      page.until ? fmt::format(R"( until <time datetime="{}">{:%a %d %b %H:%M} UTC</time>)",
                               formatTimestamp(*page.until), fmt::gmtime(page.until->time_since_epoch().count()))
                 : "";
  const auto* offer = page.state == State::Wakeable
                          ? R"(<p>It sleeps while nobody needs it.</p>)"
                            R"(<form method="post"><button name="downscaler-wake" value="1">Wake it up</button></form>)"
                          : "<p>It cannot be woken from here at present. The team that runs it can do that.</p>";
  return fmt::format("<h1>Asleep{}</h1>{}", until, offer);
}

std::string contentOf(const Page& page) {
  if (page.state == State::Waking)
    return R"(<h1>Waking up</h1><p class="promise">It was asleep. Your page will open by itself as soon as it is ready.</p>)" +
           rowsOf(page);
  if (page.state != State::Failing) return sleepOf(page);
  const auto* cause = "It was started, but has failed to become ready.";
  if (!std::ranges::all_of(page.rows, &Page::Row::started)) cause = "It waits for something that is not ready.";
  if (page.refused) cause = "The cluster would not start it.";
  return fmt::format(
      "<h1>It has not woken up</h1><p>{} Please tell the team that runs it. This page keeps trying.</p>{}", cause,
      rowsOf(page));
}

}  // namespace

Seconds Page::refresh() const {
  if (state == State::Waking) return Seconds(2);
  return Seconds(state == State::Failing ? 5 : 20);
}

std::string Page::version() const {
  text::Fingerprint print;
  print.add(contentOf(*this));
  return std::to_string(print.value());
}

std::string Page::html() const {
  static const std::map<State, std::pair<std::string_view, std::string_view>> looks{
      {State::Asleep, {"asleep", "is asleep"}},
      {State::Wakeable, {"asleep", "is asleep"}},
      {State::Waking, {"waking", "is waking up"}},
      {State::Failing, {"failing", "has not woken up"}}};
  const auto& [look, title] = looks.at(state);
  std::string html(waitingPage);
  for (const auto& [slot, value] : std::initializer_list<std::pair<std::string_view, std::string>>{
           // With no script it reloads. Its URL, which parses as empty, drops a fragment that would only be scrolled
           // to.
           {"{{reload}}", lostAForm ? "" : R"(<meta http-equiv="refresh" content="{{refresh}}; url=&#1;">)"},
           {"{{lostForm}}", lostAForm ? std::string(lostFormNotice) : ""},
           {"{{refresh}}", std::to_string(refresh().count())},
           {"{{version}}", version()},
           {"{{look}}", std::string(look)},
           {"{{title}}", std::string(title)},
           {"{{service}}", escaped(service)},
           {"{{namespace}}", escaped(ns)},
           {"{{content}}", contentOf(*this)}}) {
    html = text::replaceAll(html, slot, value);
  }
  return html;
}

std::string Reply::bytes(bool withBody) const {
  static const std::map<unsigned, std::string_view> phrases{{200, "OK"},
                                                            {400, "Bad Request"},
                                                            {408, "Request Timeout"},
                                                            {431, "Request Header Fields Too Large"},
                                                            {503, "Service Unavailable"}};
  const bool isPage = !pageVersion.empty();
  auto head = fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: text/{}; charset=utf-8\r\nContent-Length: {}\r\nCache-Control: no-store\r\n"
      "X-Content-Type-Options: nosniff\r\nConnection: close\r\n",
      status, phrases.at(status), isPage ? "html" : "plain", body.size());
  if (status == 503) head += fmt::format("Retry-After: {}\r\n", retryAfter.count());
  if (isPage) {
    head += fmt::format("X-Downscaler-Page: {}\r\n", pageVersion);
    head +=
        "Content-Security-Policy: default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; "
        "img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'\r\n";
  }
  return head.append("\r\n").append(withBody ? body : "");
}

}  // namespace downscaler::activator
