#include "downscaler/schedule/cron.hpp"

#include "downscaler/support/files.hpp"
#include "helpers.hpp"

namespace downscaler::schedule {
namespace {

TEST(Cron, RunsWhenKubernetesDoes) {
  const auto content = readSettingsFile(TEST_DATA "/cron.tsv");
  const auto lines = text::split(content, '\n');
  ASSERT_GT(lines.size(), 20);
  for (const auto line : std::span(lines).subspan(1)) {
    const auto cells = text::split(line, '\t');
    const auto next = [&] { return shown(Cron(cells[0], cells[1]).next(at(cells[2]), at(cells[2]))); };
    EXPECT_EQ(errorOf(next) == "(no error)" ? next() : "invalid", cells[3]) << line;
  }
}

TEST(Cron, ADayThatNeverComesHasNoRun) { EXPECT_EQ(shown(Cron("0 0 30 2 *", "").next(at("2027-01-01"), {})), "-"); }

TEST(Cron, EveryKeepsInStepWithTheLastRun) {
  EXPECT_EQ(shown(Cron("@every 2h", "").next(at("2027-01-01 05:00"), at("2027-01-01 00:30"))), "2027-01-01T06:30:00Z");
}

}  // namespace
}  // namespace downscaler::schedule
