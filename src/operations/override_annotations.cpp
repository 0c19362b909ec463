// What a `wake`, `sleep` or `pause` makes of one object's annotations. The writes are in override.cpp.
#include <fmt/core.h>

#include <algorithm>

#include "downscaler/operations/override.hpp"

namespace downscaler::operations {
namespace {

using policy::Action;
using policy::annotationOf;
using policy::Key;
using policy::Override;

class Editor {
 public:
  Editor(const OverrideRequest& request, const workload::Record& present, const std::optional<plan::OptOutLimit>& limit,
         Instant now)
      : request_(request),
        present_(present),
        limit_(limit),
        gap_(limit ? limit->gap : policy::longestGapInAStretch),
        now_(now),
        before_(policy::readOverrides(present.settings)) {}

  Edit edit(bool forItsNamespace) && {
    own_ = {.action = request_.action,
            .from = request_.from.value_or(now_),
            .until = request_.until.value_or(now_),
            .by = request_.requester,
            .reason = request_.reason};
    if (own_.isWake()) own_.id = request_.id.empty() ? personalId() : request_.id;
    own_.reachesNamespace = own_.action != Action::Pause && forItsNamespace;
    if (request_.until) {
      addOwn();
    } else {
      // It comes first even where there is none, since the answer to the write shows whether we may patch.
      set(own_.annotation(), lookup(present_.settings, own_.annotation()).value_or(""));
    }
    for (const auto& other : before_) {
      if (!withdraws(other)) continue;
      result_.withdrawsAnything = true;
      withdraw(other);
    }
    withdrawTheUnreadable();
    tidy();

    const auto after = withChanges(present_, result_.changes);
    result_.otherWakes = wakesOn(after, now_);
    if (request_.isWake() && result_.otherWakes.size() > policy::mostWakes) {
      result_.refusal =
          InputError(fmt::format("{} already has the limit of {} wakes", present_.key.describe(), policy::mostWakes),
                     "end one with `wake --id NAME --cancel`");
    }
    std::erase_if(result_.otherWakes, [this](const Override& wake) {
      const bool isWider = request_.isSleep() && wake.reachesNamespace && !own_.reachesNamespace;
      return isWider || (own_.isWake() && wake.id == own_.id);
    });
    if (limit_ && request_.until && !request_.isSleep() && !result_.kept)
      checkLimit(policy::readOverrides(after.settings));
    return std::move(result_);
  }

  Edit withdrawCopies() && {
    own_.until = request_.until.value_or(now_);
    for (const auto& other : before_) {
      if (!other.reachesNamespace || !withdraws(other) || (other.isWake() && !request_.mayEndWake)) continue;
      withdraw(other);
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::string personalId() const { return policy::personalWakeId(request_.requester); }
  [[nodiscard]] Instant beginningOf(const Override& asked) const { return plan::beginningOf(asked, present_, now_); }

  void set(const std::string& annotation, std::string_view value) {
    auto change = std::ranges::find(result_.changes, Symbol(annotation), &Tag::key);
    if (change == result_.changes.end()) change = result_.changes.insert(change, {Symbol(annotation), {}});
    change->value = Symbol(value);
  }
  void remove(Key key) { set(std::string(annotationOf(key)), ""); }

  void addOwn() {
    const auto earlier = std::ranges::find(before_, own_.annotation(), &Override::annotation);
    if (earlier == before_.end() || request_.isSleep()) return set(own_.annotation(), own_.value());

    // Asking again goes on from the first time, or it would be a way round the limit.
    const auto began = beginningOf(*earlier);
    const auto grantedUntil = limit_ ? std::min(earlier->until, began + limit_->longest) : earlier->until;
    if (!request_.from && began <= now_ && now_ - gap_ <= grantedUntil) own_.from = began;
    const bool shortens = own_.isWake() && grantedUntil > own_.until;
    const bool cutsAnothersPause = !own_.isWake() && grantedUntil > own_.until && earlier->by != own_.by;
    if (cutsAnothersPause || (shortens && request_.id.empty() && request_.keepsLonger && !isToEnd(*earlier))) {
      result_.kept = *earlier;
    } else if (shortens && request_.id.empty()) {
      result_.ended.push_back(*earlier);
    }
    set(own_.annotation(), result_.kept.value_or(own_).value());
  }

  /// Whether the requester has said so of that wake.
  [[nodiscard]] bool isToEnd(const Override& wake) const {
    return (wake.isPersonal() || wake.byHand) && (request_.replaces || std::ranges::count(request_.ends, wake.id) > 0);
  }

  [[nodiscard]] bool withdraws(const Override& other) const {
    if (request_.until && other.annotation() == own_.annotation()) return false;
    if (request_.shown && std::ranges::count(*request_.shown, markOf(other)) == 0) return false;
    if (request_.action == Action::Pause || other.action == Action::Pause) return request_.action == other.action;
    const bool isUnnamed = request_.id.empty();
    if (other.action == Action::Sleep) {
      const bool isOwn = other.byHand || other.by == request_.requester;
      return request_.action == Action::Sleep ||
             (isUnnamed && (request_.cancelsBoth || (request_.isWake() && (isOwn || request_.replaces))));
    }
    if (other.until <= now_) return false;
    if (isToEnd(other)) return true;
    if (request_.isWake() || (request_.isCancel() && request_.action == Action::Sleep)) return false;
    return isUnnamed ? other.byHand || other.id == personalId() : other.id == request_.id;
  }

  void withdraw(const Override& other) {
    result_.withdrawn.push_back(markOf(other));
    other.isWake() ? end(other) : set(other.annotation(), "");
  }

  /// A wake that has begun stays, since it is activity, and a part of its stretch.
  void end(Override wake) {
    if (!request_.isWake() || wake.until > own_.until) result_.ended.push_back(wake);
    wake.until = now_;
    set(wake.annotation(), wake.from > now_ ? "" : wake.value());
  }

  /// What we could not read, or could not make sense of, goes all the same.
  void withdrawTheUnreadable() {
    const std::array candidates{Override{.action = Action::Pause},
                                Override{.action = Action::Pause, .byHand = true},
                                Override{.action = Action::Sleep},
                                Override{.action = Action::Sleep, .byHand = true},
                                Override{.until = endOfTime, .byHand = true},
                                Override{.id = request_.id.empty() ? personalId() : request_.id, .until = endOfTime}};
    for (const auto& candidate : candidates) {
      const auto annotation = candidate.annotation();
      const bool isThere = lookup(present_.settings, annotation).has_value();
      if (!withdraws(candidate) || std::ranges::count(before_, annotation, &Override::annotation) > 0) continue;
      if (isThere || present_.kind == nullptr) set(annotation, "");
      result_.withdrawsAnything = result_.withdrawsAnything || isThere;
    }
  }

  /// Removes the wakes that have ended, but for the latest and those of the present stretch.
  void tidy() {
    auto all = policy::readOverrides(withChanges(present_, result_.changes).settings);
    std::ranges::stable_sort(all, std::greater(), &Override::until);
    std::vector<Override> ended;
    auto stretchBegins = now_;
    for (const auto& asked : all) {
      const bool isInStretch = asked.action != Action::Sleep && asked.until >= stretchBegins - gap_;
      if (isInStretch) stretchBegins = std::min(stretchBegins, beginningOf(asked));
      if (!asked.isWake() || asked.until > now_) continue;
      ended.empty() || isInStretch ? ended.push_back(asked) : set(asked.annotation(), "");
    }
    thinOut(std::move(ended));

    const auto remaining = policy::readOverrides(withChanges(present_, result_.changes).settings);
    if (std::ranges::none_of(before_, &Override::byHand) || std::ranges::any_of(remaining, &Override::byHand)) return;
    remove(Key::RequestedBy);
    remove(Key::RequestReason);
  }

  /// A busy pipeline leaves too many. Those whose neighbours link up without them go first, and then the earliest.
  void thinOut(std::vector<Override> latestFirst) {
    const auto makesNeedless = [this](const Override& later, const Override& earlier) {
      return earlier.until + gap_ >= beginningOf(later);
    };
    while (latestFirst.size() > policy::mostEndedWakes) {
      auto needless = latestFirst.begin() + 1;
      while (needless + 1 != latestFirst.end() && !makesNeedless(needless[-1], needless[1])) ++needless;
      set(needless->annotation(), "");
      latestFirst.erase(needless);
    }
  }

  /// By annotation.
  [[nodiscard]] std::map<std::string, policy::OptOutSpan> granted(const std::vector<Override>& all) const {
    std::map<std::string, policy::OptOutSpan> spans;
    std::vector<policy::OptOutSpan*> optOuts;
    for (const auto& asked : all) {
      if (asked.action != Action::Sleep)
        optOuts.push_back(&(spans[asked.annotation()] = {beginningOf(asked), asked.until}));
    }
    policy::limitOptOuts(optOuts, limit_->longest, gap_);
    return spans;
  }

  /// It may neither be cut short itself, nor have that done to another by joining their stretches.
  void checkLimit(const std::vector<Override>& after) {
    const auto earlier = granted(before_);
    const auto later = granted(after);
    for (const auto& asked : after) {
      const auto annotation = asked.annotation();
      if (!later.contains(annotation) || asked.until <= now_) continue;
      const auto expected = annotation == own_.annotation() ? own_.until : earlier.at(annotation).until;
      if (later.at(annotation).until >= expected || expected <= now_) continue;
      auto& stretch = result_.longStretch.emplace(LongStretch{later.at(annotation).stretchBegins, expected});
      std::vector<std::string> names;
      for (const auto& other : after) {
        const auto span = later.find(other.annotation());
        if (span == later.end() || span->first == own_.annotation() || span->second.stretchBegins != stretch.from)
          continue;
        stretch.others.push_back(other);
        if (names.size() < 3)
          names.push_back(other.id.empty() || other.isPersonal() ? fmt::format("a {}", nameOf(other.action))
                                                                 : other.id);
      }
      result_.refusal = InputError(
          fmt::format("together with {}, {} would be up from {} to {}, and the policy allows at most {} at a stretch "
                      "(maxOptOut)",
                      names.empty() ? "your earlier wake" : text::join(names, " and "), present_.key.describe(),
                      formatTimestamp(stretch.from), policy::formatEnd(expected), formatDuration(limit_->longest)),
          fmt::format("ask for less, or leave a gap of more than {}", formatDuration(gap_)));
    }
  }

  const OverrideRequest& request_;
  const workload::Record& present_;
  std::optional<plan::OptOutLimit> limit_;
  Seconds gap_;
  Instant now_;
  std::vector<Override> before_;
  Override own_;
  Edit result_;
};

}  // namespace

Edit editFor(const OverrideRequest& request, const workload::Record& present,
             const std::optional<plan::OptOutLimit>& limit, bool forItsNamespace, Instant now) {
  return Editor(request, present, limit, now).edit(forItsNamespace);
}

Edit withdrawCopies(const OverrideRequest& request, const workload::Record& present, Instant now) {
  return Editor(request, present, {}, now).withdrawCopies();
}

std::vector<Override> wakesOn(const workload::Record& record, Instant now) {
  auto wakes = policy::readOverrides(record.settings);
  std::erase_if(wakes, [now](const Override& one) { return !one.isWake() || one.until <= now; });
  std::ranges::stable_sort(wakes, {}, &Override::from);
  return wakes;
}

std::string markOf(const Override& asked) {
  return fmt::format("{} {}", asked.annotation().substr(policy::keyPrefix.size()), policy::formatEnd(asked.until));
}

std::string madeUpId(std::uint64_t random) { return fmt::format("booking-{:06x}", random % (1U << 24U)); }

workload::Record withChanges(workload::Record record, const Tags& changes) {
  for (const auto& change : changes) {
    std::erase_if(record.settings, [&](const Tag& tag) { return tag.key == change.key; });
    if (!change.value.empty()) record.settings.push_back(change);
  }
  return record;
}

}  // namespace downscaler::operations
