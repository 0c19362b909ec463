#include "output/overrides.hpp"

#include <fmt/core.h>

#include <ranges>

#include "downscaler/support/log.hpp"
#include "output/local_time.hpp"
#include "output/terminal.hpp"

namespace downscaler::cli {
namespace {

using operations::Annotated;
using operations::OverrideRequest;
using policy::Action;

std::string formatUntil(Instant end, Instant now) {
  return end == endOfTime ? "it is resumed" : formatMoment(end, now);
}

std::string describeEnd(const policy::Override& wake, Instant now) {
  return formatUntil(wake.until, now) + (wake.by.empty() ? "" : ", asked by " + text::printable(wake.by));
}

/// The wakes that someone who cancels or sleeps has to know of.
void printOtherWakes(const Annotated& object, const OverrideRequest& request, Instant now) {
  for (const auto& wake : object.otherWakes) {
    if (request.isCancel()) print(fmt::format("  It still has {}\n", describeOverride(wake, now)));
    if (request.isWake() && wake.isInForce(now) && wake.until > *request.until && !request.from)
      print(fmt::format("  It stays awake after that, for {}\n", describeOverride(wake, now)));
    if (request.isSleep() && wake.from < *request.until)
      print(fmt::format("  It gives way to {}\n", describeOverride(wake, now)));
  }
}

std::string describeOtherHold(const Annotated::OtherHold& hold, Instant now) {
  const auto* state = hold.actsAs == Action::Pause ? "paused" : "up";
  return fmt::format("stays {}{}: {}", hold.actsAs == Action::Sleep ? "asleep" : state,
                     hold.until == endOfTime ? "" : " until " + formatMoment(hold.until, now),
                     text::printable(withLocalTimes(hold.reason, now)));
}

std::string stateAfterCancelling(const Annotated& object, const OverrideRequest& request, Instant now) {
  if (request.action == Action::Pause) return object.stillHeld ? "without a pause of its own" : "no longer paused";
  if (isKeptUp(object, now)) return "still kept awake";
  return object.stillHeld ? "no longer overridden by you" : "back on its schedule";
}

std::string stateAskedFor(const Annotated& object, const OverrideRequest& request, Instant now) {
  std::string state = "paused";
  if (request.isWake()) state = request.from ? "booked from " + formatMoment(*request.from, now) : "awake";
  if (request.isSleep()) state = "asleep";
  return fmt::format("{} {}until {}{}{}", state, object.limitedTo ? "only " : "",
                     formatUntil(object.limitedTo.value_or(*request.until), now),
                     object.limitedTo ? ", where the policy's maxOptOut ends it" : "",
                     request.id.empty() ? "" : ", as the wake " + request.id);
}

/// Where the request's own state is not worth telling; empty otherwise.
std::string exceptionOf(const Annotated& object, const OverrideRequest& request, Instant now) {
  if (object.lackedIt) {
    return fmt::format(
        "has no wake {}{}", request.id.empty() ? "of yours" : request.id,
        object.wasUnread ? " on its workloads. You may not read or change a wake on the Namespace itself" : "");
  }
  if (request.isCancel() && !request.id.empty())
    return fmt::format(fmt::runtime(request.dryRun ? "would lose the wake {} (dry run)" : "no longer has the wake {}"),
                       request.id);
  if (object.confirmation == Annotated::Confirmation::Missing) return "is annotated, but no daemon has answered";
  if (object.confirmation == Annotated::Confirmation::Unchanged) return "is annotated, but has not changed";
  if (request.isSleep() && isKeptUp(object, now)) return "is annotated, but stays awake for now";
  if (object.inVain) return "is annotated, but nothing will follow it";
  if (!object.kept) return "";
  if (!request.isWake())
    return fmt::format("stays paused until {}; resume it first to shorten that", describeEnd(*object.kept, now));
  return fmt::format("stays awake until {}; --replace shortens that", describeEnd(*object.kept, now));
}

std::string outcomeOf(const Annotated& object, const OverrideRequest& request, Instant now) {
  if (auto exception = exceptionOf(object, request, now); !exception.empty()) return exception;
  auto outcome = request.until ? stateAskedFor(object, request, now) : stateAfterCancelling(object, request, now);
  for (const auto& wake : object.ended)
    outcome += fmt::format("; this {} a wake until {}", request.until ? "shortens" : "ends", describeEnd(wake, now));
  if (request.dryRun) return fmt::format("would be {} (dry run)", outcome);
  if (object.confirmation == Annotated::Confirmation::Given) return "is " + outcome;
  return fmt::format("is to be {} (written, but not confirmed)", outcome);
}

}  // namespace

std::string describeOverride(const policy::Override& asked, Instant now) {
  auto what = asked.isWake() ? "the wake " + asked.id : fmt::format("a {}", nameOf(asked.action));
  if (asked.byHand) what = fmt::format("the annotation {},", asked.annotation().substr(policy::keyPrefix.size()));
  return text::printable(
      fmt::format("{}{} until {}{}", what, asked.from > now ? " from " + formatMoment(*asked.from, now) : "",
                  describeEnd(asked, now), asked.reason.empty() ? "" : ": " + text::quote(asked.reason)));
}

std::string describePlaced(const plan::PlacedOverride& placed, Instant now) {
  const auto& first = placed.objects.front();
  auto where = first.describe();
  if (placed.reachesNamespace) where = "Namespace " + first.ns.str();
  const bool areSeveral =
      !placed.reachesNamespace && placed.level != policy::Level::Cluster && placed.objects.size() > 1;
  if (areSeveral) where += fmt::format(" and {} more", placed.objects.size() - 1);
  if (placed.level == policy::Level::Cluster) where = "The cluster";
  return fmt::format("{} {} {}{}", text::printable(where), areSeveral ? "have" : "has", describeOverride(placed, now),
                     placed.limitedTo ? "; maxOptOut ends it at " + formatMoment(*placed.limitedTo, now) : "");
}

bool isKeptUp(const Annotated& object, Instant now) {
  return std::ranges::any_of(object.otherWakes, [now](const policy::Override& wake) { return wake.isInForce(now); });
}

void printOutcome(const Annotated& object, const OverrideRequest& request, Instant now) {
  print(fmt::format("{} {}\n", request.wholeCluster ? "the cluster" : text::printable(shortNameOf(object.key)),
                    outcomeOf(object, request, now)));
  if (object.stillHeld) print(fmt::format("  It {}\n", describeOtherHold(*object.stillHeld, now)));
  printOtherWakes(object, request, now);
}

void warnOfHoldouts(const operations::DaemonAnswer& answer, Instant now) {
  constexpr std::size_t mostNamed = 10;
  for (const auto& holdout : answer.holdouts | std::views::take(mostNamed))
    log::warning(
        fmt::format("{} will not follow: {}", holdout.object.describe(), withLocalTimes(holdout.message, now)));
  if (answer.holdouts.size() > mostNamed)
    log::warning(fmt::format("the same goes for {} more; see `downscaler status`", answer.holdouts.size() - mostNamed));
  for (const auto& remark : answer.remarks | std::views::take(mostNamed))
    log::warning(withLocalTimes(remark.describe(), now));
}

}  // namespace downscaler::cli
