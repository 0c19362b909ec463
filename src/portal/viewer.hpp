#pragma once

#include <list>
#include <map>

#include "downscaler/kube/client.hpp"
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

  /// Each has a queue of its own, so that a write never waits for a list.
  enum class Urgency : std::uint8_t { Awaited, Likely, Rest };

  Viewer(kube::Client& client, Identity identity, std::string name)
      : client_(client), identity_(std::move(identity)), name_(std::move(name)) {}

  /// Asks where the answer is older than `mostAge`.
  void ask(const std::vector<Symbol>& namespaces, Seconds mostAge, Urgency urgency);
  /// The same, and then runs `done`. The handle is null, and `done` has run, if there is no need to ask.
  [[nodiscard]] net::Handle review(const std::vector<Symbol>& namespaces, Seconds mostAge, Urgency urgency,
                                   const net::Task& done);
  /// The namespaces that wait for their turn.
  [[nodiscard]] std::size_t backlog() const { return queueOf(Urgency::Rest).waiting.size(); }
  void dropBacklog();
  /// For an open page: asks again for what was granted, before it runs out. New rights wait for the next page view,
  /// since most people have none in most namespaces.
  void renew();
  /// Unset if it has to be asked.
  [[nodiscard]] std::optional<Rights> rightsIn(const Symbol& ns) const;
  /// Of `namespaces`, those with no answer that is fresh enough.
  [[nodiscard]] std::vector<Symbol> staleAmong(const std::vector<Symbol>& namespaces, Seconds mostAge) const;
  /// False for someone on a laptop who may patch only its workloads.
  [[nodiscard]] bool writesToNamespace(const Symbol& ns) const;
  /// The namespaces that have come into sight since `changes` last grew, in that order.
  [[nodiscard]] const std::vector<Symbol>& newlyVisible() const { return newlyVisible_; }
  /// Whether a no may be for want of an answer.
  [[nodiscard]] bool unanswered() const { return unanswered_ > 0; }
  /// Counts the changes to answers that were known.
  [[nodiscard]] std::uint64_t changes() const { return changes_; }
  void forgetUnless(const std::function<bool(const Symbol&)>& exists);

  [[nodiscard]] const Identity& identity() const { return identity_; }
  /// That their requests carry. On a laptop the identity has none.
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  using Questions = std::uint8_t;  // A bit for each.

  struct Answer {
    net::TimePoint askedAt;
    net::TimePoint confirmedAt;
    Questions granted = 0;
    bool known = false;
    bool failed = false;
    bool renewing = false;
    std::optional<Urgency> queued;
  };
  struct Inquiry {
    Symbol ns;
    Questions toAsk = 0;
    bool whole = true;
    net::TimePoint since;  ///< When it was queued, and then when it began.
    Questions granted = 0;
    net::Handle request;
  };
  struct Queue {
    std::list<Inquiry> waiting;
    std::list<Inquiry> asking;
  };
  /// Someone who waits for answers.
  struct Review {
    std::vector<Symbol> namespaces;
    net::TimePoint since;
    bool mustBeNew = false;  ///< Else one that was already on its way will do.
    net::Task done;
  };

  Queue& queueOf(Urgency urgency) { return queues_.at(static_cast<std::size_t>(urgency)); }
  [[nodiscard]] const Queue& queueOf(Urgency urgency) const { return queues_.at(static_cast<std::size_t>(urgency)); }
  void proceed(Urgency urgency);
  void askNext(Urgency urgency, std::list<Inquiry>::iterator inquiry);
  /// Returns whether it has more to ask.
  bool noteAnswer(Inquiry& inquiry, bool allowed) const;
  void failAll();
  void settle(const Inquiry& inquiry, bool failed);
  void finishReviews();
  [[nodiscard]] Rights rightsBy(Questions granted) const;

  kube::Client& client_;
  Identity identity_;
  std::string name_;
  std::map<Symbol, Answer> answers_;
  std::array<Queue, 3> queues_;
  std::list<std::weak_ptr<Review>> reviews_;
  std::vector<Symbol> newlyVisible_;
  net::TimePoint nextRenewal_;
  std::size_t unanswered_ = 0;
  std::uint64_t changes_ = 0;
};

}  // namespace downscaler::portal
