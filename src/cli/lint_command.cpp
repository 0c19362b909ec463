#include <fmt/core.h>

#include <algorithm>

#include "adoption.hpp"
#include "commands.hpp"
#include "downscaler/plan/lint.hpp"
#include "snapshot.hpp"
#include "terminal.hpp"

namespace downscaler::cli {
namespace {

using plan::Severity;

struct Line {
  std::string file;
  int line = 1;
  Severity severity = Severity::Error;
  std::string object;
  std::string message;

  auto operator<=>(const Line&) const = default;
};

/// Takes `file:line: message` apart.
Line lineOfError(const std::string& file, std::string_view error) {
  text::Scanner scanner(error.substr(std::min(file.size(), error.size())));
  scanner.take(":");
  const auto line = scanner.number(1, 9);
  scanner.takeAnyOf(": ");
  return {.file = file, .line = line.value_or(1), .message = std::string(scanner.rest())};
}

/// Settings that the daemon would never see, or that the API server would refuse.
void checkPlacement(const Manifest& manifest, const workload::Record& record, std::set<Line>& lines) {
  const auto check = [&](const workload::Path& path,
                         const std::function<std::string(std::string_view, json::View)>& problemOf) {
    manifest.object.at(path).forEachMember([&](std::string_view key, json::View value) {
      if (const auto problem = problemOf(key, value); !problem.empty()) {
        lines.insert({.file = std::string(manifest.file),
                      .line = manifest.lineOf(fmt::format("/{}/{}", text::join(path, "/"), key)),
                      .object = record.key.describe(),
                      .message = fmt::format("{} {}", text::quote(key), problem)});
      }
    });
  };
  check({"metadata", "annotations"}, [](std::string_view key, json::View value) -> std::string {
    if (policy::keyOf(key))
      return value.isString() || !value.exists() ? "" : "needs its value in quotes, or the API server refuses it";
    const auto word = text::lower(key);
    const auto nearest = policy::nearestAnnotation(word.substr(std::min(word.find("scaler"), word.size())));
    const bool wrongPrefix = !word.starts_with(policy::keyPrefix) && word.find("scaler") != std::string::npos &&
                             word.find("autoscaler") == std::string::npos &&
                             word.ends_with(nearest.substr(policy::keyPrefix.size()));
    return wrongPrefix ? fmt::format("is not a setting and is ignored; the nearest is {}", nearest) : "";
  });
  check({"metadata", "labels"}, [](std::string_view key, json::View) -> std::string {
    return policy::keyOf(key) ? "is a label, where it has no effect; make it an annotation" : "";
  });
  check({"spec", "template", "metadata", "annotations"}, [](std::string_view key, json::View) -> std::string {
    const bool misplaced = policy::keyOf(key) && policy::keyOf(key) != policy::Key::ForceUptime;
    return misplaced ? "is on the pod template, where it has no effect; move it to the workload's own annotations" : "";
  });
}

/// One file may define again what another has, as overlays do, so each definition gets a turn in the inventory.
std::set<Line> lintAll(const Manifests& manifests, const Settings& settings, Instant now) {
  struct Definition {
    workload::Record record;
    Manifest place;
  };
  std::set<Line> lines;
  std::map<workload::ObjectKey, std::vector<Definition>> definitions;
  std::size_t turns = 0;
  manifests.forEach([&](const Manifest& manifest) {
    try {
      auto record = recordOf(manifest, settings);
      if (!record) return;
      checkPlacement(manifest, *record, lines);
      auto& all = definitions[record->key];
      all.push_back({.record = std::move(*record),
                     .place = {.file = manifest.file, .document = manifest.document, .path = manifest.path}});
      turns = std::max(turns, all.size());
    } catch (const InputError& error) {
      lines.insert({.file = std::string(manifest.file), .line = manifest.lineOf(""), .message = error.what()});
    }
  });
  for (std::size_t turn = 0; turn < turns; ++turn) {
    const auto inTurn = [&](const std::vector<Definition>& all) -> const Definition& {
      return all[std::min(turn, all.size() - 1)];
    };
    workload::Inventory inventory(settings.kinds);
    for (const auto& entry : definitions) inventory.put(inTurn(entry.second).record);
    for (const auto& remark : plan::lint(inventory, settings.planner.resolver(), now)) {
      const auto& place = inTurn(definitions.at(remark.object)).place;
      lines.insert({.file = std::string(place.file),
                    .line = place.lineOf("/metadata/annotations/" + remark.annotation),
                    .severity = remark.severity,
                    .object = remark.object.describe(),
                    .message = remark.message});
    }
  }
  return lines;
}

}  // namespace

int runLint(const Arguments& arguments) {
  const auto now = timeOf(arguments);
  const auto output = outputOf(arguments, {"text", "json"});
  auto paths = arguments.all("filename");
  paths.insert(paths.end(), arguments.operands.begin(), arguments.operands.end());
  if (paths.empty()) throw UsageError("name files or folders with -f");
  std::set<Line> lines;
  const Manifests manifests(paths, Manifests::Lines::OfKeys, [&](const std::string& file, const std::string& error) {
    lines.insert(lineOfError(file, error));
  });
  Adoption adoption(arguments, nullptr, &manifests, {});
  auto& settings = adoption.settings.front();
  tell("Settings: " + adoption.origin);
  learnKinds(manifests, settings.kinds);
  lines.merge(lintAll(manifests, settings, now));

  const Terminal terminal(arguments.environment);
  auto list = json::Node::array();
  for (const auto& [file, line, severity, object, message] : lines) {
    list.push(json::Node::object({{"file", file},
                                  {"line", line},
                                  {"severity", plan::nameOf(severity)},
                                  {"object", object},
                                  {"message", message}}));
    if (output == "json") continue;
    print(fmt::format("{}:{}: {}: {}\n", text::printable(file), line,
                      terminal.paint(plan::nameOf(severity), colourOf(severity)),
                      text::printable(object.empty() ? message : fmt::format("{}: {}", object, message))));
  }
  if (output == "json") printJson(json::Node::object({{"findings", list}}));
  const auto errors = static_cast<std::size_t>(std::ranges::count(lines, Severity::Error, &Line::severity));
  tell(fmt::format("{}, {}", text::counted(errors, "error"), text::counted(lines.size() - errors, "warning")));
  return errors > 0 ? exit_code::failed : exit_code::done;
}

}  // namespace downscaler::cli
