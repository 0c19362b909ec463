#include <fmt/core.h>

#include <algorithm>

#include "commands/commands.hpp"
#include "downscaler/operations/names.hpp"
#include "downscaler/workload/kinds.hpp"
#include "input/settings.hpp"
#include "output/terminal.hpp"

namespace downscaler::cli {
namespace {

// Each script asks the program itself, and falls back on file names.
constexpr std::string_view bashScript = R"sh(_downscaler() {
  mapfile -t COMPREPLY < <("${COMP_WORDS[0]}" __complete "${COMP_WORDS[@]:1:COMP_CWORD}")
  if [[ ${COMPREPLY[0]:-} == */ ]]; then compopt -o nospace 2>/dev/null; fi
}
complete -o default -F _downscaler downscaler
)sh";

constexpr std::string_view zshScript = R"sh(#compdef downscaler
_downscaler() {
  local -a found=(${(f)"$("$words[1]" __complete "${(@)words[2,CURRENT]}")"})
  if (( ! $#found )); then _files; elif [[ $found[1] == */ ]]; then compadd -S '' -a found; else compadd -a found; fi
}
if [[ $funcstack[1] == _downscaler ]]; then _downscaler; else compdef _downscaler downscaler; fi
)sh";

constexpr std::string_view fishScript = R"sh(function __downscaler
  set -l current (commandline -ct)
  downscaler __complete (commandline -opc)[2..] "$current"
end
complete -c downscaler -a '(__downscaler)'
)sh";

constexpr auto scripts = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"bash", bashScript}, {"zsh", zshScript}, {"fish", fishScript}});

/// From the cluster that the earlier words name. Whatever goes wrong, there are just no names.
std::vector<std::string> liveNames(std::span<const std::string> before, std::string_view kindName,
                                   const std::string& prefix, const Environment& environment) {
  try {
    std::vector<std::string> words(before.begin(), before.end());
    if (words.back() == "-n" || words.back() == "--namespace") words.pop_back();
    words.emplace_back("--api-server-timeout=2");
    const auto arguments = parseArguments(allCommands(), words, environment);
    const workload::Kinds kinds;
    const auto* kind = kinds.named(kindName);
    if (kind == nullptr || arguments.find("filename") != nullptr) return {};
    Cluster cluster(arguments);
    std::set<std::string> names;
    kube::runToEnd(&cluster.client, [&](kube::Pipeline& steps) {
      operations::loadNames(steps, *kind, arguments.text("namespace", cluster.transport.access().ns), "", names);
    });
    std::vector<std::string> candidates;
    candidates.reserve(names.size());
    for (const auto& name : names) candidates.push_back(prefix + name);
    return candidates;
  } catch (const std::exception&) {
    return {};
  }
}

std::vector<std::string> operandsAfter(std::span<const std::string> before, std::string_view current,
                                       const Environment& environment) {
  if (const auto slash = current.find('/'); slash != std::string_view::npos)
    return liveNames(before, current.substr(0, slash), std::string(current.substr(0, slash + 1)), environment);
  if (workload::Kinds().named(before.back()) != nullptr) return liveNames(before, before.back(), "", environment);
  std::vector<std::string> words;
  for (const auto& kind : workload::builtInKinds()) {
    if (kind.role == workload::Role::Workload || kind.role == workload::Role::Namespace)
      words.push_back(text::lower(kind.name) + "/");
  }
  return words;
}

std::vector<std::string> candidatesAfter(std::span<const std::string> before, std::string_view current,
                                         const Environment& environment) {
  const auto commands = allCommands().subspan(1);
  const auto* command = &allCommands().front();
  for (const auto& word : before) {
    if (const auto found = std::ranges::find(commands, word, &Command::name);
        command->name.empty() && found != commands.end())
      command = &*found;
  }
  std::vector<std::string> words;
  const std::string previous = before.empty() ? "" : before.back();
  for (const auto& flag : allFlags()) {
    if ((flag.group & command->groups) == 0) continue;
    const auto name = fmt::format("--{}", flag.name);
    const bool wantsValue = !flag.value.empty() && (previous == name || previous == std::string{'-', flag.letter});
    if (wantsValue && flag.name == "namespace") return liveNames(before, "namespaces", "", environment);
    if (wantsValue) return flag.name == "output" ? std::vector<std::string>{"json"} : std::vector<std::string>{};
    if (current.starts_with('-')) words.push_back(name);
  }
  if (current.starts_with('-')) return words;
  if (command->name.empty()) {
    for (const auto& other : commands) words.emplace_back(other.name);
  } else if (command->name == "completion") {
    for (const auto& script : scripts) words.emplace_back(script.first);
  } else if (command->operands.find("KIND") != std::string_view::npos) {
    return operandsAfter(before, current, environment);
  }
  return words;
}

}  // namespace

int runCompletion(const Arguments& arguments) {
  const auto shell = arguments.operands.size() == 1 ? text::lower(arguments.operands.front()) : "";
  const auto* found = std::ranges::find(scripts, shell, [](const auto& script) { return script.first; });
  if (found == scripts.end()) throw UsageError("name a shell: bash, zsh or fish");
  print(found->second);
  return exit_code::done;
}

void printCompletions(std::span<const std::string> words, const Environment& environment) {
  if (words.empty()) return;
  for (const auto& candidate : candidatesAfter(words.first(words.size() - 1), words.back(), environment)) {
    if (candidate.starts_with(words.back())) print(text::printable(candidate) + "\n");
  }
}

}  // namespace downscaler::cli
