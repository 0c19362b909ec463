#include "input/arguments.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "downscaler/support/log.hpp"

namespace downscaler::cli {
namespace {

const Flag* flagCalled(std::string_view name) {
  const auto flags = allFlags();
  const auto exact = std::ranges::find_if(
      flags, [&](const Flag& flag) { return flag.name == name || name == std::string_view(&flag.letter, 1); });
  if (exact != flags.end()) return &*exact;
  const auto abbreviates = [&](const Flag& flag) {
    return flag.abbreviable && !name.empty() && flag.name.starts_with(name);
  };
  return std::ranges::count_if(flags, abbreviates) == 1 ? &*std::ranges::find_if(flags, abbreviates) : nullptr;
}

bool takes(const Command& command, const Flag& flag) {
  return (flag.group & (command.groups | command.hiddenGroups | command.ignoredGroups())) != 0;
}

bool fitsSwitch(const Flag& flag, const std::string& value) {
  return text::parseBoolean(value) || (flag.name == "pod-force-uptime" && (value == "namespace" || value == "cluster"));
}

/// Rewrites the spellings that the peers take and CLI11 does not: `-dry-run`, `--dry`, `--explicit-include true` and
/// `--flag=`.
std::vector<std::string> respelt(const std::vector<std::string>& words) {
  std::vector<std::string> result;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const auto equals = std::min(word->find('='), word->size());
    const auto dashes = std::min(word->find_first_not_of('-'), equals);
    const auto name = word->substr(dashes, equals - dashes);
    const auto* flag = dashes == 0 || name == "h" ? nullptr : flagCalled(name);
    if (flag == nullptr) {
      result.push_back(dashes == 1 && (name == "help" || name == "version") ? "-" + *word : *word);
      continue;
    }
    const bool isSwitch = flag->value.empty();
    const auto next = std::next(word);
    const bool nextIsValue = next != words.end() && (isSwitch ? fitsSwitch(*flag, *next) : !next->starts_with("--"));
    if (equals == word->size() && !nextIsValue && !isSwitch)
      throw UsageError(fmt::format("--{} needs a value: {}", flag->name, flag->value));
    std::string value = "true";
    if (equals < word->size() || nextIsValue)
      value = text::unquote(equals < word->size() ? word->substr(equals + 1) : *++word);
    if (!isSwitch) result.insert(result.end(), {fmt::format("--{}", flag->name), value});
    if (isSwitch && !value.empty()) result.push_back(fmt::format("--{}={}", flag->name, value));
  }
  return result;
}

std::string usageOf(const Command& command, std::span<const Command> commands, const std::string& program) {
  if (!command.name.empty())
    return fmt::format("\nUsage: {} {}{}{} [FLAGS]\n", program, command.name, command.operands.empty() ? "" : " ",
                       command.operands);
  auto usage = fmt::format("\nUsage: {} [COMMAND] [FLAGS]\n\nCommands:\n", program);
  for (const auto& other : commands.subspan(1)) usage += fmt::format("  {:<12}{}\n", other.name, other.summary);
  return usage +
         fmt::format("\nRun `{} COMMAND --help` for a command's flags. The flags below are the daemon's.\n", program);
}

class HelpFormatter : public CLI::Formatter {
 public:
  explicit HelpFormatter(std::string usage) : usage_(std::move(usage)) { column_width(40); }
  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override { return usage_; }
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_name().empty() ? "" : " " + option->get_type_name();
  }

 private:
  std::string usage_;
};

CLI::Option* addFlag(CLI::App& app, const Flag& flag) {
  const auto names =
      flag.letter != 0 ? fmt::format("-{},--{}", flag.letter, flag.name) : fmt::format("--{}", flag.name);
  return (flag.value.empty() ? app.add_flag(names) : app.add_option(names))->take_all();
}

std::string helpOf(const Command& command, std::span<const Command> commands, const std::string& program) {
  CLI::App app{std::string(command.summary) + "."};
  app.formatter(std::make_shared<HelpFormatter>(usageOf(command, commands, program)));
  app.footer("Examples:\n" + text::replaceAll(command.examples, "  downscaler ", "  " + program + " "));
  app.add_flag("--version")->description("Print the version and exit");
  std::vector<Flag> flags;
  std::ranges::copy_if(allFlags(), std::back_inserter(flags),
                       [&](const Flag& flag) { return (flag.group & command.groups) != 0; });
  std::ranges::stable_sort(flags, {}, sectionOf);
  for (const auto& flag : flags) {
    addFlag(app, flag)
        ->description(flag.variable.empty() ? std::string(flag.help)
                                            : fmt::format("{} (${})", flag.help, flag.variable))
        ->type_name(std::string(flag.value))
        ->group(std::string(titleOf(sectionOf(flag))));
  }
  return app.help();
}

/// A command line as CLI11 reads it, with the flags of every command.
struct CommandLine {
  explicit CommandLine(const std::vector<std::string>& words) {
    app.set_help_flag();
    app.allow_extras();
    app.add_flag("-h,--help", help);
    app.add_flag("--version", version);
    app.add_option("operands", operands);
    for (const auto& flag : allFlags()) {
      if (app.get_option_no_throw(fmt::format("--{}", flag.name)) == nullptr) addFlag(app, flag);
    }
    try {
      app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
    } catch (const CLI::ParseError& error) {
      throw UsageError(error.what());
    }
  }

  [[nodiscard]] const CLI::results_t& valuesOf(const Flag& flag) const {
    return app.get_option(fmt::format("--{}", flag.name))->results();
  }

  /// Takes the next operand if it is that word.
  bool take(std::string_view word) {
    if (operands.empty() || operands.front() != word) return false;
    operands.erase(operands.begin());
    return true;
  }

  CLI::App app;
  std::vector<std::string> operands;
  bool help = false;
  bool version = false;
};

const Command& takeCommand(std::span<const Command> commands, CommandLine& line) {
  std::vector<std::string_view> names;
  for (const auto& command : commands.subspan(1)) {
    if (line.take(command.name)) return command;
    names.push_back(command.name);
  }
  // The word may be the value of a misspelt flag, which makes the better message.
  if (line.operands.empty() || line.app.remaining_size() > 0) return commands.front();
  const auto& name = line.operands.front();
  throw UsageError(fmt::format("{} is not a command; {}", text::quote(name), text::suggest(name, names, "see --help")));
}

[[noreturn]] void refuseUnknown(const std::string& word, const Command& command) {
  std::vector<std::string_view> names{"help"};
  for (const auto& flag : allFlags()) {
    if (takes(command, flag)) names.push_back(flag.name);
  }
  const auto name = word.substr(0, word.find('='));
  throw UsageError(fmt::format(
      "{} is not a flag of {}; {}", text::quote(name), command.name.empty() ? "the daemon" : command.name,
      text::suggest(name.substr(std::min(name.find_first_not_of('-'), name.size())), names, "see --help", "--")));
}

}  // namespace

const Arguments::Given* Arguments::find(std::string_view flag) const {
  const auto found = flags.find(flag);
  return found == flags.end() ? nullptr : &found->second;
}

std::string Arguments::text(std::string_view flag, std::string_view byDefault) const {
  const auto* given = find(flag);
  return std::string(given != nullptr ? text::trim(given->values.back()) : byDefault);
}

std::vector<std::string> Arguments::all(std::string_view flag) const {
  const auto* given = find(flag);
  return given != nullptr ? given->values : std::vector<std::string>();
}

bool Arguments::isOn(std::string_view flag, bool byDefault) const {
  const auto parse = [](std::string_view value) {
    const auto on = text::parseBoolean(value);
    if (!on) throw InputError("write true or false");
    return *on;
  };
  return read(flag, parse).value_or(byDefault);
}

void Arguments::refuse(std::initializer_list<std::string_view> names, std::string_view besideFlag) const {
  for (const auto name : names) {
    if (find(name) != nullptr) throw UsageError(fmt::format("--{} does not go with {}", name, besideFlag));
  }
}

void Arguments::warnOfIgnored(unsigned groups, std::string_view when) const {
  std::vector<std::string> names;
  for (const auto& flag : allFlags()) {
    const auto* given = (flag.group & groups) != 0 ? find(flag.name) : nullptr;
    if (given != nullptr && given->wasTyped()) names.push_back(given->origin);
  }
  if (!names.empty())
    log::warning(fmt::format("{} {} no effect {}", text::join(names, ", "), names.size() == 1 ? "has" : "have", when));
}

unsigned Command::ignoredGroups() const {
  const auto used = groups | hiddenGroups;
  const auto scope = (groups & group::selection) == 0 ? group::scope : 0;
  return (used & group::policy) == 0 ? 0 : (group::policy | group::daemon | scope) & ~used;
}

Arguments parseArguments(std::span<const Command> commands, const std::vector<std::string>& words,
                         const Environment& environment, const std::string& program) {
  CommandLine line(respelt(words));
  const bool wantsHelp = line.take("help") || line.help;
  const auto& command = takeCommand(commands, line);
  Arguments arguments{.command = &command, .operands = line.operands, .environment = environment, .program = program};
  if (wantsHelp || line.version) {
    arguments.reply = wantsHelp ? helpOf(command, commands, program) : "downscaler " DOWNSCALER_VERSION "\n";
    return arguments;
  }

  if (line.app.remaining_size() > 0) refuseUnknown(line.app.remaining().back(), command);
  for (const auto& flag : allFlags()) {
    if (!takes(command, flag)) continue;
    const auto variable = environment.find(flag.variable);
    if (const auto& values = line.valuesOf(flag); !values.empty()) {
      arguments.flags[std::string(flag.name)] = {.values = values, .origin = fmt::format("--{}", flag.name)};
    } else if (variable != environment.end()) {
      arguments.flags[std::string(flag.name)] = {.values = {std::string(text::unquote(variable->second))},
                                                 .origin = variable->first};
    }
  }
  for (const auto& flag : allFlags()) {
    if (!line.valuesOf(flag).empty() && arguments.find(flag.name) == nullptr)
      refuseUnknown(fmt::format("--{}", flag.name), command);
  }
  if (command.operands.empty() && !arguments.operands.empty()) {
    throw UsageError(
        fmt::format("unexpected {}; a namespace goes after --namespace, and a value with spaces needs quotes",
                    text::quote(arguments.operands.front())));
  }
  return arguments;
}

}  // namespace downscaler::cli
