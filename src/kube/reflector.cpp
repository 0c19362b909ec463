#include "downscaler/kube/reflector.hpp"

#include <fmt/core.h>

#include <deque>

#include "downscaler/kube/url.hpp"
#include "downscaler/support/error.hpp"

namespace downscaler::kube {
namespace {

// Bookmarks come about once a minute. They are not promised, so silence only costs a quiet resume.
constexpr Seconds longestSilence{100};

Response unreadable(const InputError& error) { return {.error = fmt::format("unreadable reply: {}", error.what())}; }

}  // namespace

Reflector::Reflector(Client& client, Collection collection, Handlers handlers, Options options)
    : client_(client),
      collection_(std::move(collection)),
      handlers_(std::move(handlers)),
      options_(options),
      retry_(client.loop()) {}

void Reflector::start() {
  stop();
  list();
}

void Reflector::stop() {
  ++run_;
  retry_.cancel();
}

Request Reflector::requestFor(std::string query, std::string_view metadataKind) const {
  if (!collection_.fieldSelector.empty()) query += "&fieldSelector=" + escape(collection_.fieldSelector);
  if (!collection_.labelSelector.empty()) query += "&labelSelector=" + escape(collection_.labelSelector);
  Request request{.path = fmt::format("{}?{}", collection_.path, query)};
  if (collection_.metadataOnly)
    request.accept = fmt::format("application/json;as={};g=meta.k8s.io;v=v1,application/json", metadataKind);
  return request;
}

void Reflector::list() {
  handlers_.onListBegin();
  requestPage("");
}

void Reflector::requestPage(const std::string& token) {
  auto query = fmt::format("limit={}", collection_.pageSize);
  if (!token.empty()) query += "&continue=" + escape(token);
  if (token.empty() && collection_.fromServerCache) query += "&resourceVersion=0";
  client_.send(requestFor(query, "PartialObjectMetadataList"), [this, run = run_](const Response& response) {
    if (run == run_) readPage(response);
  });
}

void Reflector::readPage(const Response& response) {
  if (response.tooLarge) collection_.pageSize = std::max(collection_.pageSize / 8, 1U);
  if (!response.ok()) return fail(Verb::List, response, &Reflector::list);
  std::string token;
  try {
    const auto page = client_.parse(response.body);
    // Taking some other JSON for an empty list would empty the cache.
    if (!page["metadata"].isObject() || !page["kind"].text().ends_with("List"))
      throw InputError("it is not a list of objects");
    resourceVersion_ = page["metadata"]["resourceVersion"].text();
    token = page["metadata"]["continue"].text();
    for (const auto item : page["items"].items()) handlers_.onObject(item);
  } catch (const InputError& error) {
    return fail(Verb::List, unreadable(error), &Reflector::list);
  }
  if (!token.empty()) return requestPage(token);
  failures_ = 0;
  if (options_.watch) watch();
  handlers_.onListEnd();
}

void Reflector::watch() {
  const auto shortest = static_cast<std::uint64_t>(client_.options().watchTimeout.count());
  const Seconds timeout(shortest + randomBelow(shortest));
  auto request = requestFor(fmt::format("watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
                                        timeout.count(), escape(resourceVersion_)),
                            "PartialObjectMetadata");
  request.silenceLimit = std::min(longestSilence, timeout + client_.options().timeout);
  request.onBytes = [this, run = run_](std::string_view bytes) {
    try {
      return run == run_ && lines_.feed(bytes, [&](std::string_view line) { return readEvent(line) && run == run_; });
    } catch (const InputError& error) {
      errorEvent_ = unreadable(error);
      return false;
    }
  };
  lines_ = LineSplitter();
  errorEvent_.reset();
  client_.send(std::move(request), [this, run = run_, began = Steady::now()](const Response& response) {
    if (run == run_) watchEnded(response, Steady::now() - began);
  });
}

bool Reflector::readEvent(std::string_view line) {
  const auto event = client_.parse(line);
  const auto type = event["type"].text();
  const auto object = event["object"];
  if (type == "ERROR") {
    errorEvent_ = {.status = static_cast<int>(object["code"].integer().value_or(status::serverError)),
                   .body = object.dump()};
    return false;
  }
  const auto version = object["metadata"]["resourceVersion"].text();
  if (version.empty()) throw InputError("a watch event has no resourceVersion");
  resourceVersion_ = version;
  if (type == "DELETED") handlers_.onDelete(object);
  if (type == "ADDED" || type == "MODIFIED") handlers_.onObject(object);
  return true;
}

void Reflector::watchEnded(const Response& response, Steady::duration lasted) {
  const auto& outcome = errorEvent_ ? *errorEvent_ : response;
  const bool ranWell = response.status == 200 && lasted >= Seconds(1);
  if (ranWell) watchFailures_ = 0;
  if (ranWell && !errorEvent_) return watch();
  if (outcome.status == status::gone)
    return retry_.after(backoff(++watchFailures_, Millis(100), Seconds(10)), [this] { list(); });
  if (outcome.ok()) return retry_.after(backoff(++watchFailures_, Millis(500), Seconds(10)), [this] { watch(); });
  // Our place in the stream survives the server being away or busy. After anything else, a list is the safe way on.
  const bool resumable = outcome.status == status::tooManyRequests || (!errorEvent_ && outcome.overloaded());
  fail(Verb::Watch, outcome, resumable ? &Reflector::watch : &Reflector::list);
}

void Reflector::fail(Verb verb, const Response& response, void (Reflector::*retry)()) {
  const auto failures = ++(verb == Verb::List ? failures_ : watchFailures_);
  const auto longest = response.status == status::forbidden ? options_.longestWaitWhenForbidden : Seconds(10);
  const auto first = response.status == status::forbidden ? longest / 10 : Millis(400);
  retry_.after(std::max<Millis>(response.retryAfter, backoff(failures, first, longest)),
               [this, retry] { (this->*retry)(); });
  handlers_.onFailure(verb, response, failures);
}

bool isFinal(const Response& response, unsigned failures) {
  const bool refused = response.status == status::forbidden || response.status == status::notFound ||
                       response.status == status::unauthorized;
  return refused || response.timedOut || failures >= (response.status == status::tooManyRequests ? 10U : 3U);
}

void listAll(Client& client, const std::vector<Listing>& listings) {
  std::deque<Reflector> reflectors;
  auto unfinished = listings.size();
  for (std::size_t index = 0; index < listings.size(); ++index) {
    const auto onFailure = [&, index](Verb, const Response& response, unsigned failures) {
      if (!isFinal(response, failures)) return;
      listings[index].onGiveUp(response);
      reflectors[index].stop();
      --unfinished;
    };
    const Reflector::Handlers handlers{
        .onObject = listings[index].onObject, .onListEnd = [&] { --unfinished; }, .onFailure = onFailure};
    reflectors.emplace_back(client, listings[index].collection, handlers, Reflector::Options{.watch = false}).start();
  }
  client.loop().runUntil([&] { return unfinished == 0; });
}

}  // namespace downscaler::kube
