#include "viewer.hpp"

#include <fmt/core.h>

#include <bit>
#include <span>

#include "downscaler/portal/portal.hpp"
#include "downscaler/support/json_writer.hpp"
#include "downscaler/support/log.hpp"

namespace downscaler::portal {
namespace {

using json::Node;

constexpr std::size_t mostAtOnce = 8;
constexpr Seconds renewalAge{40};
constexpr Seconds afterAFailure{5};
constexpr std::size_t mostNewlyVisible = 10'000;
constexpr std::array lanes{"awaited reviews", "likely reviews", "reviews"};
constexpr std::uint8_t everyQuestion = UINT8_MAX;

struct Question {
  std::string_view verb;
  Rights gives;
  std::string_view resource = "namespaces";
  std::string_view group;
};

constexpr std::array ofUsers{Question{"patch", {true, true, true}}, Question{"wake", {true, true, false}},
                             Question{"sleep", {true, false, true}}, Question{"get", {true, false, false}}};
// We write with their own rights, and so can fall back on the workloads, as the commands do.
constexpr std::array ofOurselves{Question{"patch", {true, true, true}},
                                 Question{"patch", {true, true, true}, "deployments", "apps"}};

std::span<const Question> questionsFor(const Identity& identity) {
  return identity.user.empty() ? std::span<const Question>(ofOurselves) : std::span<const Question>(ofUsers);
}

kube::Request reviewOf(const Identity& identity, const Question& question, std::string_view ns) {
  auto attributes = Node::object(
      {{"verb", question.verb}, {"group", question.group}, {"resource", question.resource}, {"namespace", ns}});
  if (question.resource == "namespaces") attributes.set("name", ns).set("version", "v1");
  auto spec = Node::object({{"resourceAttributes", attributes}});
  // The API server adds that group when it authenticates someone, but not to a review.
  if (!identity.user.empty())
    spec.set("user", identity.user).set("groups", Node::arrayOf(identity.groups).push("system:authenticated"));
  return {
      .method = "POST",
      .path = fmt::format("/apis/authorization.k8s.io/v1/{}subjectaccessreviews", identity.user.empty() ? "self" : ""),
      .body = Node::object({{"spec", spec}}).dump()};
}

struct KeptReview final : net::Pending {
  std::shared_ptr<void> review;
};

}  // namespace

void checkRightToSeeEverywhere(kube::Pipeline& steps, bool& allowed) {
  steps.fetch(reviewOf({}, {.verb = "list", .resource = "deployments", .group = "apps"}, ""),
              [&](const kube::Response& response) {
                allowed = steps.client().bodyOf(response)["status"]["allowed"].boolean().value_or(true);
              });
}

Rights Viewer::rightsBy(Questions granted) const {
  Rights rights{.see = identity_.user.empty()};
  for (unsigned index = 0; const auto& question : questionsFor(identity_)) {
    if ((granted >> index++ & 1U) == 0) continue;
    rights = {true, rights.wake || question.gives.wake, rights.sleep || question.gives.sleep};
  }
  return rights;
}

std::optional<Rights> Viewer::rightsIn(const Symbol& ns) const {
  const auto found = answers_.find(ns);
  if (found == answers_.end() || !found->second.known) return std::nullopt;
  const auto& answer = found->second;
  if (answer.granted != 0 && answer.confirmedAt + memory < client_.loop().now()) return std::nullopt;
  return rightsBy(answer.granted);
}

bool Viewer::writesToNamespace(const Symbol& ns) const {
  return !identity_.user.empty() || (answers_.at(ns).granted & 1U) != 0;
}

std::vector<Symbol> Viewer::staleAmong(const std::vector<Symbol>& namespaces, Seconds mostAge) const {
  auto stale = namespaces;
  std::erase_if(stale, [&, now = client_.loop().now()](const Symbol& ns) {
    if (!rightsIn(ns)) return false;
    const auto& answer = answers_.at(ns);
    return now < answer.askedAt + (answer.failed ? std::min(mostAge, afterAFailure) : mostAge);
  });
  return stale;
}

void Viewer::ask(const std::vector<Symbol>& namespaces, Seconds mostAge, Urgency urgency) {
  for (const auto& ns : staleAmong(namespaces, mostAge)) {
    auto& answer = answers_[ns];
    if (answer.queued && *answer.queued <= urgency && urgency != Urgency::Awaited) continue;
    answer.queued = urgency;
    queueOf(urgency).waiting.push_back({.ns = ns, .toAsk = everyQuestion, .since = client_.loop().now()});
  }
  proceed(urgency);
}

net::Handle Viewer::review(const std::vector<Symbol>& namespaces, Seconds mostAge, Urgency urgency,
                           const net::Task& done) {
  const auto review = std::make_shared<Review>(
      Review{staleAmong(namespaces, mostAge), client_.loop().now(), urgency == Urgency::Awaited, done});
  if (review->namespaces.empty()) {
    done();
    return nullptr;
  }
  reviews_.push_back(review);
  ask(review->namespaces, mostAge, urgency);
  auto handle = std::make_unique<KeptReview>();
  handle->review = review;
  return handle;
}

void Viewer::dropBacklog() {
  for (const auto& inquiry : std::exchange(queueOf(Urgency::Rest).waiting, {})) {
    auto& queued = answers_[inquiry.ns].queued;
    if (queued == Urgency::Rest) queued.reset();
  }
}

void Viewer::renew() {
  const auto now = client_.loop().now();
  if (now < nextRenewal_) return;
  nextRenewal_ = now + afterAFailure;
  std::vector<Symbol> failed;
  for (auto& [ns, answer] : answers_) {
    if (answer.failed) failed.push_back(ns);
    if (answer.granted == 0 || answer.renewing || now < answer.confirmedAt + renewalAge) continue;
    answer.renewing = true;
    queueOf(Urgency::Likely).waiting.push_back({.ns = ns, .toAsk = answer.granted, .whole = false, .since = now});
  }
  proceed(Urgency::Likely);
  ask(failed, {}, Urgency::Rest);
}

void Viewer::forgetUnless(const std::function<bool(const Symbol&)>& exists) {
  const auto now = client_.loop().now();
  std::erase_if(answers_, [&](const auto& entry) {
    const auto& [ns, answer] = entry;
    const bool goes = !answer.queued && !answer.renewing && answer.confirmedAt + memory < now && !exists(ns);
    if (goes && answer.failed) --unanswered_;
    return goes;
  });
}

void Viewer::proceed(Urgency urgency) {
  auto& [waiting, asking] = queueOf(urgency);
  while (!waiting.empty() && asking.size() < mostAtOnce) {
    // A more urgent queue may have asked meanwhile.
    if (waiting.front().whole && answers_[waiting.front().ns].askedAt > waiting.front().since) {
      waiting.pop_front();
      continue;
    }
    asking.splice(asking.end(), waiting, waiting.begin());
    asking.back().since = client_.loop().now();
    askNext(urgency, std::prev(asking.end()));
  }
}

bool Viewer::noteAnswer(Inquiry& inquiry, bool allowed) const {
  const auto bit = static_cast<Questions>(1U << static_cast<unsigned>(std::countr_zero(inquiry.toAsk)));
  if (allowed) inquiry.granted |= bit;
  // Where a right was lost, a lesser one may be left.
  if (!allowed && !inquiry.whole) inquiry.toAsk = everyQuestion;
  inquiry.toAsk &= static_cast<Questions>(~((bit << 1U) - 1));
  const auto rights = rightsBy(inquiry.granted);
  for (unsigned next = 0; next < 8; ++next) {
    const auto other = static_cast<Questions>(1U << next);
    if (rightsBy(inquiry.granted | other) == rights) inquiry.toAsk &= static_cast<Questions>(~other);
  }
  return inquiry.toAsk != 0;
}

void Viewer::askNext(Urgency urgency, std::list<Inquiry>::iterator inquiry) {
  const auto done = [this, urgency, inquiry](const kube::Response& response) {
    const auto allowed = client_.bodyOf(response)["status"]["allowed"].boolean();
    if (!allowed) {
      log::warning(
          fmt::format("cannot check rights: {}; access is refused until they can be checked", response.describe()));
      return failAll();
    }
    if (noteAnswer(*inquiry, *allowed)) return askNext(urgency, inquiry);
    settle(*inquiry, false);
    queueOf(urgency).asking.erase(inquiry);
    proceed(urgency);
    finishReviews();
  };
  const auto& question = questionsFor(identity_)[static_cast<unsigned>(std::countr_zero(inquiry->toAsk))];
  inquiry->request = client_.send(reviewOf(identity_, question, inquiry->ns.view()), done,
                                  {.lane = lanes.at(static_cast<std::size_t>(urgency))});
}

// The rest would fare no better, and each could take as long.
void Viewer::failAll() {
  for (auto& [waiting, asking] : queues_) {
    asking.splice(asking.end(), waiting);
    for (auto& inquiry : std::exchange(asking, {})) {
      inquiry.since = client_.loop().now();
      settle(inquiry, true);
    }
  }
  finishReviews();
}

void Viewer::settle(const Inquiry& inquiry, bool failed) {
  auto& answer = answers_[inquiry.ns];
  if (!inquiry.whole) answer.renewing = false;
  if (inquiry.since < answer.askedAt) return;
  const Questions granted = failed ? 0 : inquiry.granted;
  const auto before = rightsIn(inquiry.ns);
  if (!before && rightsBy(granted).see) newlyVisible_.push_back(inquiry.ns);
  if ((answer.known && rightsBy(granted) != rightsBy(answer.granted)) || newlyVisible_.size() > mostNewlyVisible) {
    ++changes_;
    newlyVisible_.clear();
  }
  unanswered_ += static_cast<std::size_t>(failed) - static_cast<std::size_t>(answer.failed);
  answer.confirmedAt = client_.loop().now();
  answer.granted = granted;
  answer.known = true;
  answer.failed = failed;
  if (!inquiry.whole) return;
  answer.askedAt = inquiry.since;
  answer.queued.reset();
}

void Viewer::finishReviews() {
  std::vector<std::weak_ptr<Review>> finished;
  std::erase_if(reviews_, [&](const std::weak_ptr<Review>& weak) {
    const auto review = weak.lock();
    if (review == nullptr) return true;
    auto& open = review->namespaces;
    const auto isAnswered = [&](const Answer& answer) {
      return review->mustBeNew ? answer.askedAt >= review->since
                               : answer.confirmedAt >= review->since && !answer.queued;
    };
    while (!open.empty() && isAnswered(answers_[open.back()])) open.pop_back();
    if (open.empty()) finished.push_back(weak);
    return open.empty();
  });
  for (const auto& weak : finished) {
    if (const auto review = weak.lock()) review->done();
  }
}

}  // namespace downscaler::portal
