#pragma once

#include <list>
#include <map>

#include "downscaler/kube/client.hpp"
#include "downscaler/net/waiters.hpp"
#include "downscaler/portal/authenticator.hpp"

namespace downscaler::portal {

struct Rights {
  bool see = false;
  bool wake = false;
  bool sleep = false;

  bool operator==(const Rights&) const = default;
};

/// One user with their groups, and what the API server lets them do in each namespace. No answer is a no.
class Viewer {
 public:
  static constexpr Seconds memory{60};

  Viewer(kube::Client& client, Identity identity) : client_(client), identity_(std::move(identity)) {}

  /// Asks where the answer is older than `mostAge`. The handle is null, and `done` has run, if there is no need.
  [[nodiscard]] net::Handle review(const std::vector<Symbol>& namespaces, Seconds mostAge, const net::Task& done);
  /// For an open page: asks again for what was granted, before it runs out. New rights wait for the next page view,
  /// since most people have none in most namespaces.
  void renew();
  /// Unset if it has to be asked.
  [[nodiscard]] std::optional<Rights> rightsIn(const Symbol& ns) const;
  /// Whether a no may be for want of an answer.
  [[nodiscard]] bool unanswered() const { return unanswered_ > 0; }
  /// Counts the changes to answers that were known.
  [[nodiscard]] std::uint64_t changes() const { return changes_; }
  void forgetUnless(const std::function<bool(const Symbol&)>& exists);

  [[nodiscard]] const Identity& identity() const { return identity_; }

 private:
  using Questions = std::uint8_t;  // A bit for each.

  struct Answer {
    net::TimePoint askedAt;
    net::TimePoint confirmedAt;
    Questions granted = 0;
    bool known = false;
    bool failed = false;
    bool queued = false;
  };

  struct Inquiry {
    Symbol ns;
    Questions toAsk = 0;
    bool whole = true;
    Questions granted = 0;
    net::Handle request;
  };

  void enqueue(const Symbol& ns, Answer& answer, bool whole);
  void proceed();
  void ask(std::list<Inquiry>::iterator inquiry);
  void settle(const Inquiry& inquiry, bool failed);
  [[nodiscard]] Rights rightsBy(Questions granted) const;

  kube::Client& client_;
  Identity identity_;
  std::map<Symbol, Answer> answers_;
  std::list<Inquiry> waiting_;
  std::list<Inquiry> asking_;
  net::Waiters<bool> waiters_;
  net::TimePoint nextRenewal_;
  std::size_t unanswered_ = 0;
  std::uint64_t changes_ = 0;
};

}  // namespace downscaler::portal
