#include "api.hpp"

#include <fmt/core.h>

#include "actions.hpp"
#include "downscaler/operations/json.hpp"
#include "explaining.hpp"
#include "listing.hpp"
#include "stream.hpp"

namespace downscaler::portal {
namespace {

namespace status = net::status;

constexpr double readsASecond = 50;
constexpr double readsAtOnce = 500;
constexpr double writesASecond = 5;
constexpr double writesAtOnce = 50;
constexpr std::size_t mostUsers = 1000;
constexpr std::size_t mostStreams = 1000;
constexpr std::size_t mostStreamsOfAUser = 250;
constexpr std::size_t mostUnderWay = 100;
// Each takes up to four reviews, and an API server answers a few thousand a second.
constexpr std::size_t longestBacklog = 10'000;
constexpr Seconds longestReview{45};
constexpr Seconds freshEnough = Viewer::memory - Seconds(10);

using Urgency = Viewer::Urgency;

net::HttpReply jsonReply(std::string body, int code = 200) {
  return {.status = code, .body = std::move(body), .contentType = "application/json"};
}

void spend(kube::TokenBucket& bucket, net::TimePoint now, double rate, std::string_view what) {
  if (bucket.untilOne(now) > net::Duration{})
    throw Refusal(status::tooManyRequests, fmt::format("that is over the limit of {} {} a second", rate, what));
  bucket.reserve(now);
}

Symbol namespaceNamed(std::string_view name) {
  constexpr std::size_t longest = 63;
  if (name.size() > longest || !workload::isValidName(name))
    throw Refusal(status::notFound, text::quote(name) + " is not the name of a namespace");
  return Symbol(name);
}

}  // namespace

net::HttpReply replyTo(const Refusal& refusal) {
  auto reply = jsonReply(json::Node::object({{"error", refusal.what()}}).dump(), refusal.status);
  if (refusal.status == status::tooManyRequests || refusal.status == status::unavailable)
    reply.fields.emplace_back("Retry-After", "1");
  return reply;
}

net::HttpReply replyToFailure(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Refusal& refusal) {
    return replyTo(refusal);
  } catch (const operations::WakeInForce&) {
    return replyTo({status::forbidden, "you may not end a wake; it takes the verb wake or patch on the Namespace"});
  } catch (const InputError& error) {
    return replyTo({status::unprocessable, error.problem()});
  } catch (const std::runtime_error& error) {
    return replyTo({status::badGateway, error.what()});
  }
}

/// One request, until its connection ends. Each of its steps may throw a Refusal.
class Api::Call final : public net::Pending {
 public:
  Call(Api& api, Account& account, net::Responder& responder) : api_(api), account_(account), responder_(responder) {
    ++account_.calls;
  }

  ~Call() override {
    --account_.calls;
    account_.lastSeen = api_.client_.loop().now();
    if (stream_ == nullptr) return;
    --account_.streams;
    --api_.streams_;
  }

  [[nodiscard]] Viewer& viewer() const { return account_.viewer; }
  void reply(std::string json) { responder_.reply(jsonReply(std::move(json))); }

  void afterReview(const std::vector<Symbol>& namespaces, Seconds mostAge, Urgency urgency, const net::Task& step) {
    if (!deadline_.pending()) {
      deadline_.after(longestReview, [this] {
        review_.reset();
        responder_.reply(replyTo({status::unavailable, "your rights are still being checked; try again"}));
      });
    }
    auto review = viewer().review(namespaces, mostAge, urgency, [=, this] {
      // During a long review, the first answers may have run out.
      const auto expired = viewer().staleAmong(namespaces, longestReview + Viewer::memory);
      if (std::ranges::any_of(expired, [this](const Symbol& ns) { return !viewer().rightsIn(ns); }))
        return afterReview(expired, mostAge, Urgency::Likely, step);
      deadline_.cancel();
      try {
        step();
      } catch (const Refusal& refusal) {
        responder_.reply(replyTo(refusal));
      }
    });
    if (review != nullptr) review_ = std::move(review);
  }

  /// `addSteps` also gets the text of the reply, for a step to fill in. The steps may outlast the call.
  void replyAfter(const std::function<void(kube::Pipeline&, std::string&)>& addSteps) {
    auto& underWay = api_.underWay_;
    if (underWay.size() >= mostUnderWay) throw Refusal(status::unavailable, "too many requests are under way");
    const auto steps = underWay.emplace(underWay.end(), &api_.client_);
    auto& answer = steps->keep<std::string>();
    auto& caller = steps->keep<net::Waiters<net::HttpReply>>();
    waiting_ = caller.add([this](const net::HttpReply& reply) { responder_.reply(reply); });
    steps->then([&] { addSteps(*steps, answer); });
    steps->start([&underWay, steps, &answer, &caller](const std::exception_ptr& failure) {
      caller.notify(failure ? replyToFailure(failure) : jsonReply(std::move(answer)));
      underWay.erase(steps);
    });
  }

  void openStream(Seconds mostAge) {
    if (api_.streams_ >= mostStreams || account_.streams >= mostStreamsOfAUser) {
      throw Refusal(status::tooManyRequests, fmt::format("the limit is {} open pages for a user, and {} in all",
                                                         mostStreamsOfAUser, mostStreams));
    }
    ++account_.streams;
    ++api_.streams_;
    stream_ = std::make_unique<Stream>(api_.client_.loop(), api_.list_, viewer(), mostAge, responder_);
  }

 private:
  Api& api_;
  Account& account_;
  net::Responder& responder_;
  net::Timer deadline_{api_.client_.loop()};
  net::Handle review_;
  net::Handle waiting_;
  net::Handle stream_;
};

Api::Account::Account(kube::Client& client, const Identity& identity, std::string name)
    : viewer(client, identity, std::move(name)),
      reads(readsASecond, readsAtOnce),
      writes(writesASecond, writesAtOnce) {}

Api::Api(kube::Client& client, const Options& options, const ClusterWatcher& cluster, NamespaceList& list)
    : client_(client),
      cluster_(cluster),
      list_(list),
      ownName_(options.ownName),
      savings_(client.loop(), cluster, list, options.prices),
      tidying_(client.loop()) {
  if (options.authenticator.token.empty()) roleBindings_.emplace(client, options.namespaces);
  tidy();
}

void Api::tidy() {
  tidying_.after(Seconds(20), [this] { tidy(); });
  std::erase_if(accounts_, [this](const auto& entry) {
    return entry.second.calls == 0 && entry.second.lastSeen + Viewer::memory < client_.loop().now();
  });
  for (auto& [identity, account] : accounts_) {
    if (account.calls == 0 && account.lastSeen + Seconds(10) < client_.loop().now()) account.viewer.dropBacklog();
    account.viewer.forgetUnless([this](const Symbol& ns) { return list_.find(ns) != nullptr; });
  }
}

Api::Account& Api::accountOf(const Identity& identity) {
  if (accounts_.size() >= mostUsers && !accounts_.contains(identity))
    throw Refusal(status::unavailable, fmt::format("the limit is {} users in a minute", mostUsers));
  return accounts_.try_emplace(identity, client_, identity, identity.user.empty() ? ownName_ : identity.user)
      .first->second;
}

net::Handle Api::handle(const Identity& identity, std::string_view route, const net::HttpRequest& request,
                        net::Responder& responder) {
  const auto parts = text::split(route, '/');
  const bool ofNamespaces = !parts.empty() && parts.front() == "namespaces";
  const auto action = ofNamespaces && parts.size() == 3 ? actionNamed(parts.back()) : std::nullopt;
  const bool ofHistory = ofNamespaces && parts.size() == 3 && parts.back() == "history";
  const bool isView = ofHistory || (ofNamespaces && parts.size() <= 2) || route == "events" || route == "savings";
  const bool posts = action || route == "preview";
  if (!posts && !isView) throw Refusal(status::notFound, "there is no such route");
  if (request.method != (posts ? "POST" : "GET"))
    throw Refusal(status::methodNotAllowed, posts ? "this takes POST" : "this takes GET");
  if (posts) checkWrite(request);
  if (!list_.ready()) throw Refusal(status::unavailable, "still reading the cluster");

  auto& account = accountOf(identity);
  auto call = std::make_unique<Call>(*this, account, responder);
  const auto now = client_.loop().now();
  if (action) spend(account.writes, now, writesASecond, "writes");
  if (!action) spend(account.reads, now, readsASecond, "requests");
  if (action) {
    write(*call, namespaceNamed(parts[1]), *action, request);
  } else if (route == "events") {
    stream(*call, request);
  } else if (route == "preview") {
    preview(*call, request);
  } else if (route == "savings") {
    savings(*call);
  } else if (ofHistory) {
    history(*call, namespaceNamed(parts[1]));
  } else if (parts.size() == 2) {
    explain(*call, namespaceNamed(parts[1]));
  } else {
    list(*call);
  }
  return call;
}

void Api::askAboutLikely(Viewer& viewer, Seconds mostAge) const {
  if (!roleBindings_) return;
  std::vector<Symbol> likely;
  std::ranges::copy_if(roleBindings_->namespacesOf(viewer.identity()), std::back_inserter(likely),
                       [this](const Symbol& ns) { return list_.find(ns) != nullptr; });
  viewer.ask(likely, mostAge, Urgency::Likely);
}

void Api::afterReviewOfAll(Call& call, const std::vector<Symbol>& namespaces, const net::Task& step) {
  std::size_t backlog = 0;
  for (const auto& entry : accounts_) backlog += entry.second.viewer.backlog();
  if (backlog - call.viewer().backlog() > longestBacklog && !call.viewer().staleAmong(namespaces, freshEnough).empty())
    throw Refusal(status::unavailable, "the rights of many users are being checked; try again");
  call.afterReview(namespaces, freshEnough, Urgency::Rest, step);
}

void Api::list(Call& call) {
  afterReviewOfAll(call, list_.names(), [this, &call] {
    json::PackedArray items;
    for (const auto& ns : list_.names()) {
      const auto rights = call.viewer().rightsIn(ns).value_or(Rights());
      if (rights.see) addItem(items, *list_.find(ns)->item, rights);
    }
    auto root = json::Node::object(
        {{"at", formatTimestamp(client_.loop().instant())}, {"cluster", conditionFor(call.viewer(), list_)}});
    call.reply(items.dumpIn(std::move(root), "items"));
  });
}

void Api::stream(Call& call, const net::HttpRequest& request) {
  // Some proxies cut a stream every 15 s, and that must not have every no asked for again.
  const auto mostAge = request.field("x-downscaler-resume").empty() ? freshEnough : std::chrono::hours(24);
  askAboutLikely(call.viewer(), mostAge);
  call.openStream(mostAge);
}

void Api::preview(Call& call, const net::HttpRequest& request) {
  auto asked = previewAskedFor(request.body, client_.loop().instant());
  asked.request.requester = call.viewer().name();
  std::vector<Symbol> names;
  std::ranges::transform(asked.namespaces, std::back_inserter(names), namespaceNamed);
  call.afterReview(names, freshEnough, Urgency::Likely, [this, &call, names, asked] {
    auto items = json::Node::array();
    for (const auto& ns : names) {
      if (!call.viewer().rightsIn(ns).value_or(Rights()).see) continue;
      const auto found = operations::previewOf(*cluster_.lookup(), ns, asked.request,
                                               !call.viewer().writesToNamespace(ns), client_.loop().instant());
      items.push(operations::toJson(found).set("name", ns.view()));
    }
    call.reply(json::Node::object({{"items", items}}).dump());
  });
}

void Api::savings(Call& call) {
  const auto names = savings_.namespaces();
  afterReviewOfAll(call, names, [this, &call, names] {
    std::set<Symbol> visible;
    for (const auto& ns : names) {
      if (call.viewer().rightsIn(ns).value_or(Rights()).see) visible.insert(ns);
    }
    call.replyAfter([&](kube::Pipeline& steps, std::string& answer) {
      savings_.prepare(steps, visible);
      steps.then([this, visible, whole = visible.size() == names.size(), &answer] {
        answer = savings_.jsonFor(visible, whole);
      });
    });
  });
}

// Rights come first, so that a stranger cannot tell which namespaces exist.
Rights Api::rightsToSee(const Call& call, const Symbol& ns) const {
  const auto rights = call.viewer().rightsIn(ns).value_or(Rights());
  if (!rights.see) {
    if (call.viewer().unanswered())
      throw Refusal(status::unavailable, "the cluster does not answer, so your rights could not be checked");
    throw Refusal(status::forbidden, "you have no right to see namespace " + ns.str());
  }
  if (list_.find(ns) == nullptr) throw Refusal(status::notFound, fmt::format("namespace {} was not found", ns.view()));
  return rights;
}

void Api::explain(Call& call, const Symbol& ns) {
  call.afterReview({ns}, freshEnough, Urgency::Awaited, [this, &call, ns] {
    rightsToSee(call, ns);
    call.replyAfter([&, condition = conditionFor(call.viewer(), list_)](kube::Pipeline& steps, std::string& answer) {
      explainInTurns(steps, cluster_, list_.evidenceIn(ns), ns, condition, answer);
    });
  });
}

// The histories of all namespaces would take more memory than the rest of the portal.
void Api::history(Call& call, const Symbol& ns) {
  call.afterReview({ns}, freshEnough, Urgency::Awaited, [this, &call, ns] {
    rightsToSee(call, ns);
    call.replyAfter([&](kube::Pipeline& steps, std::string& answer) {
      auto& statuses = steps.keep<operations::Statuses>(
          client_, operations::Statuses::Options{.namespaces = {ns.str()}, .withHistory = true});
      steps.waitUntil([&statuses] { return statuses.loaded(); });
      steps.then([&statuses, &answer, ns] {
        if (!statuses.mayRead(ns)) throw Refusal(status::forbidden, statuses.whyNoneIn(ns));
        const auto convert = [&](const controller::HistoryEntry& entry) { return operations::toJson(ns, entry); };
        answer = json::Node::object({{"items", json::Node::arrayOf(statuses.histories()[ns], convert)}}).dump();
      });
    });
  });
}

void Api::write(Call& call, const Symbol& ns, Action action, const net::HttpRequest& request) {
  auto asked = overrideOf(action, request.body, client_.loop().instant());
  asked.requester = call.viewer().name();
  call.afterReview({ns}, {}, Urgency::Awaited, [this, &call, ns, action, asked] {
    const auto allowed = permitted(action, asked, rightsToSee(call, ns), ns);
    call.replyAfter(
        [&](kube::Pipeline& steps, std::string& answer) { carryOut(steps, cluster_, ns, allowed, answer); });
  });
}

}  // namespace downscaler::portal
