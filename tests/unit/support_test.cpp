#include "downscaler/support/json.hpp"
#include "downscaler/support/yaml.hpp"
#include "helpers.hpp"

namespace downscaler {
namespace {

TEST(Time, ReadsTheUsualSpellings) {
  for (const auto* text : {"2027-01-08T00:00:00Z", "2027-01-08", "2027-1-8 0:00", "2027-01-08T00:00",
                           " 2027-01-08t01:00:00.5+01:00 ", "2027-01-07 19:00 -0500", "2027-01-08 00:00:00 UTC"}) {
    EXPECT_EQ(formatTimestamp(at(text)), "2027-01-08T00:00:00Z") << text;
  }
  EXPECT_THAT(errorOf([] { at("01/02/2027"); }), HasSubstr("year-month-day"));
}

TEST(Time, ReadsDurationsOfBothPeers) {
  for (const auto* text : {"5400", "1h30m", "1.5h", "90M", "1h 30m"})
    EXPECT_EQ(parseDuration(text), Seconds(5400)) << text;
  for (const auto* text : {"", "-1", "1h30", "soon"})
    EXPECT_THAT(errorOf([&] { parseDuration(text); }), HasSubstr("not a duration"));
}

TEST(Text, KeepsSomeonesValueOnOneLine) {
  EXPECT_EQ(text::printable("a\nb\x1b[2J").find_first_of("\n\x1b"), std::string::npos);
  EXPECT_EQ(text::printable("é\u009b“\u2069"), R"(é\xc2\x9b“\xe2\x81\xa9)");
  EXPECT_LT(text::quote(std::string(100'000, 'x')).size(), 300);
}

TEST(Yaml, SkipsEmptyDocumentsAndFollowsMerges) {
  const auto documents =
      yaml::parse("---\n# nothing\n---\r\nbase: &b {x: 1, y: on}\r\nuse: {<<: *b, x: '2'}\r\n---\n", "f");
  ASSERT_EQ(documents.size(), 1);
  EXPECT_EQ(documents[0].json, R"({"base":{"x":1,"y":"on"},"use":{"x":"2","y":"on"}})");
}

TEST(Yaml, NotesLinesAndLetsTheFirstMergedMapWin) {
  const auto document =
      yaml::parse("a: &a {x: 1}\nb:\n  - &b {x: 2, y: ~}\n  - <<: [*a, *b]\n    z: 3\n", "f", 3).at(0);
  EXPECT_EQ(document.json, R"({"a":{"x":1},"b":[{"x":2,"y":null},{"x":1,"y":null,"z":3}]})");
  EXPECT_EQ(document.lineOf("/b/0/y"), 3);
  EXPECT_EQ(document.lineOf("/b/1/z"), 5);
  EXPECT_THAT(errorOf([] { yaml::parse("&a [*a]", "f"); }), HasSubstr("inside its own anchor"));
}

TEST(Yaml, ASettingsFileHasTighterLimitsThanAManifest) {
  std::string list = "rules: [a";
  while (list.size() < 410'000) list += ",a";
  EXPECT_THAT(errorOf([&] { yaml::parseSettings(list + "]", "f"); }), HasSubstr("200000 punctuation marks"));

  const auto repeated = "a: &a " + std::string(300'000, 'x') + "\nb: [*a, *a, *a, *a]";
  EXPECT_THAT(errorOf([&] { yaml::parseSettings(repeated, "f"); }), HasSubstr("aliases expand"));
  EXPECT_EQ(yaml::parse(repeated, "f").size(), 1);
}

TEST(Yaml, RefusesDeepNestingAndAliasBombs) {
  EXPECT_THAT(errorOf([] { yaml::parse(std::string(101, '[') + std::string(101, ']'), "f"); }),
              HasSubstr("deeper than 100"));
  EXPECT_THAT(errorOf([] { yaml::parse(std::string(100'000, '['), "f"); }), HasSubstr("deeper than 100"));
  std::string bomb = "a: &a [x, x, x, x]\n";
  for (char name = 'b'; name <= 'z'; ++name) {
    const std::string alias{'*', static_cast<char>(name - 1), ','};
    bomb.append({name, ':', ' ', '&', name, ' ', '['}).append(alias).append(alias).append(alias).append("]\n");
  }
  EXPECT_THAT(errorOf([&] { yaml::parse(bomb, "f"); }), HasSubstr("aliases expand"));
  EXPECT_THAT(errorOf([] { yaml::parse("a: 1\nb: [\n", "f.yaml"); }), HasSubstr("f.yaml:3"));
  for (const auto* text : {"# a\n, b: 1\n", "{a: 1}\n,{a: 2}", "---\n,"})
    EXPECT_THAT(errorOf([&] { yaml::parse(text, "f"); }), HasSubstr("f:2: not valid YAML: a comma")) << text;
}

}  // namespace
}  // namespace downscaler
