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
  if (!identity.user.empty()) spec.set("user", identity.user).set("groups", Node::arrayOf(identity.groups));
  return {
      .method = "POST",
      .path = fmt::format("/apis/authorization.k8s.io/v1/{}subjectaccessreviews", identity.user.empty() ? "self" : ""),
      .body = Node::object({{"spec", spec}}).dump()};
}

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

net::Handle Viewer::review(const std::vector<Symbol>& namespaces, Seconds mostAge, const net::Task& done) {
  const auto now = client_.loop().now();
  bool waits = false;
  for (const auto& ns : namespaces) {
    auto& answer = answers_[ns];
    // Some margin, so that it is still good when the others have come.
    const auto age = std::min(mostAge, answer.failed ? afterAFailure : memory - Seconds(10));
    if (answer.known && now < answer.askedAt + age) continue;
    enqueue(ns, answer, true);
    waits = true;
  }
  if (!waits) {
    done();
    return nullptr;
  }
  proceed();
  return waiters_.add([done](bool) { done(); });
}

void Viewer::renew() {
  const auto now = client_.loop().now();
  if (now < nextRenewal_) return;
  nextRenewal_ = now + afterAFailure;
  for (auto& [ns, answer] : answers_) {
    if (answer.failed || (answer.granted != 0 && answer.confirmedAt + renewalAge < now))
      enqueue(ns, answer, answer.failed);
  }
  proceed();
}

void Viewer::forgetUnless(const std::function<bool(const Symbol&)>& exists) {
  const auto now = client_.loop().now();
  std::erase_if(answers_, [&](const auto& entry) {
    const auto& [ns, answer] = entry;
    const bool goes = !answer.queued && answer.confirmedAt + memory < now && !exists(ns);
    if (goes && answer.failed) --unanswered_;
    return goes;
  });
}

void Viewer::enqueue(const Symbol& ns, Answer& answer, bool whole) {
  if (!answer.queued) waiting_.push_back({ns, whole ? everyQuestion : answer.granted, whole});
  answer.queued = true;
}

void Viewer::proceed() {
  while (!waiting_.empty() && asking_.size() < mostAtOnce) {
    asking_.splice(asking_.end(), waiting_, waiting_.begin());
    ask(std::prev(asking_.end()));
  }
}

void Viewer::ask(std::list<Inquiry>::iterator inquiry) {
  const auto index = static_cast<unsigned>(std::countr_zero(inquiry->toAsk));
  const auto bit = static_cast<Questions>(1U << index);
  const auto done = [this, inquiry, bit](const kube::Response& response) {
    const auto allowed = client_.bodyOf(response)["status"]["allowed"].boolean();
    if (!allowed) {
      // The rest would fare no better, and each could take as long.
      log::warning(fmt::format("cannot check rights: {}; that counts as no", response.describe()));
      asking_.splice(asking_.end(), waiting_);
      for (const auto& one : std::exchange(asking_, {})) settle(one, true);
      return waiters_.notify(true);
    }
    if (*allowed) inquiry->granted |= bit;
    // Where a right was lost, a lesser one may be left.
    if (!*allowed && !inquiry->whole) inquiry->toAsk = everyQuestion;
    inquiry->toAsk &= static_cast<Questions>(~((bit << 1U) - 1));
    const auto rights = rightsBy(inquiry->granted);
    for (unsigned next = 0; next < 8; ++next) {
      const auto other = static_cast<Questions>(1U << next);
      if (rightsBy(inquiry->granted | other) == rights) inquiry->toAsk &= static_cast<Questions>(~other);
    }
    if (inquiry->toAsk != 0) return ask(inquiry);
    settle(*inquiry, false);
    asking_.erase(inquiry);
    proceed();
    if (asking_.empty()) waiters_.notify(true);
  };
  inquiry->request =
      client_.send(reviewOf(identity_, questionsFor(identity_)[index], inquiry->ns.view()), done, {.lane = "reviews"});
}

void Viewer::settle(const Inquiry& inquiry, bool failed) {
  auto& answer = answers_.at(inquiry.ns);
  const auto now = client_.loop().now();
  const Questions granted = failed ? 0 : inquiry.granted;
  if (answer.known && rightsBy(granted) != rightsBy(answer.granted)) ++changes_;
  unanswered_ += static_cast<std::size_t>(failed) - static_cast<std::size_t>(answer.failed);
  answer = {inquiry.whole ? now : answer.askedAt, now, granted, true, failed};
}

}  // namespace downscaler::portal
