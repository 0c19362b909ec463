#include "arguments.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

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

struct Words {
  std::vector<std::string> flags;
  std::vector<std::string> operands;
};

/// Rewrites the peers' spellings (`-dry-run`, `--dry`, `--explicit-include true`, `--flag=`) into CLI11's.
Words normalise(std::vector<std::string> words) {
  Words result;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (!word->starts_with('-') || *word == "-") {
      result.operands.push_back(*word);
      continue;
    }
    const auto equals = std::min(word->find('='), word->size());
    const auto start = std::min(word->find_first_not_of('-'), equals);
    const auto name = word->substr(start, equals - start);
    const auto* flag = name == "h" ? nullptr : flagCalled(name);
    if (flag == nullptr) {
      result.flags.push_back(name == "help" || name == "version" ? "--" + name : *word);
      continue;
    }
    const auto next = std::next(word);
    std::optional<std::string> value;
    if (equals < word->size()) {
      value = word->substr(equals + 1);
    } else if (next != words.end() &&
               (flag->value.empty() ? text::parseBoolean(*next).has_value() : !next->starts_with("--"))) {
      value = *++word;
    } else if (!flag->value.empty()) {
      throw UsageError(fmt::format("--{} needs a value: {}", flag->name, flag->value));
    }
    // The mark keeps CLI11 from reading a value as a flag, a list or nothing at all.
    result.flags.push_back(fmt::format("--{}=:{}", flag->name, value.value_or("true")));
  }
  return result;
}

const Command& chooseCommand(std::span<const Command> commands, Words& words) {
  if (!words.operands.empty() && words.operands.front() == "help") {
    words.operands.erase(words.operands.begin());
    words.flags.emplace_back("--help");
  }
  const std::string name = words.operands.empty() ? "" : words.operands.front();
  const auto found = std::ranges::find(commands, name, &Command::name);
  if (found != commands.end()) {
    if (!words.operands.empty()) words.operands.erase(words.operands.begin());
    return *found;
  }
  // It may be the value of a misspelt flag, which makes the better message.
  if (std::ranges::any_of(words.flags, [](const auto& word) {
        return word.starts_with("--") && word.find('=') == std::string::npos;
      })) {
    return commands.front();
  }
  std::vector<std::string_view> names;
  for (const auto& command : commands.subspan(1)) names.push_back(command.name);
  throw UsageError(
      fmt::format("{} is not a command; the nearest is {}", text::quote(name), text::nearest(name, names)));
}

std::string footerOf(const Command& command, std::span<const Command> commands, const std::string& program) {
  std::string footer;
  if (command.name.empty()) {
    footer = "Commands:\n";
    for (const auto& other : commands.subspan(1)) footer += fmt::format("  {:<12}{}\n", other.name, other.summary);
    footer += "\n";
  }
  return footer + "Examples:\n" + text::replaceAll(command.examples, "  downscaler ", "  " + program + " ");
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

void addFlag(CLI::App& app, const Flag& flag, bool hidden, Arguments& arguments) {
  const auto names =
      flag.letter != 0 ? fmt::format("-{},--{}", flag.letter, flag.name) : fmt::format("--{}", flag.name);
  const auto help = flag.variable.empty() ? std::string(flag.help) : fmt::format("{} (${})", flag.help, flag.variable);
  const auto store = [&arguments, name = std::string(flag.name)](const CLI::results_t& values) {
    auto& given = arguments.flags[name] = {.origin = "--" + name};
    for (const auto& value : values) given.values.push_back(value.substr(value.starts_with(':') ? 1 : 0));
    return true;
  };
  app.add_option(names, store, help)
      ->take_all()
      ->type_name(std::string(flag.value))
      ->group(hidden ? "" : std::string(titleOf(flag.group)));
  if (const auto found = arguments.environment.find(flag.variable); found != arguments.environment.end()) {
    arguments.flags[std::string(flag.name)] = {.values = {found->second}, .origin = found->first};
  }
}

[[noreturn]] void refuseUnknown(const std::string& word, const Command& command) {
  std::vector<std::string_view> names{"help"};
  for (const auto& flag : allFlags()) {
    if ((flag.group & (command.groups | command.hiddenGroups)) != 0) names.push_back(flag.name);
  }
  const auto name = word.substr(0, word.find('='));
  throw UsageError(fmt::format("{} is not a flag of {}; the nearest is --{}", text::quote(name),
                               command.name.empty() ? "the daemon" : command.name,
                               text::nearest(name.substr(std::min(name.find_first_not_of('-'), name.size())), names)));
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

Arguments parseArguments(std::span<const Command> commands, std::vector<std::string> words,
                         const Environment& environment, const std::string& program) {
  auto normal = normalise(std::move(words));
  const auto& command = chooseCommand(commands, normal);
  Arguments arguments{.command = &command, .operands = normal.operands, .environment = environment, .program = program};

  CLI::App app{std::string(command.summary) + "."};
  app.formatter(std::make_shared<HelpFormatter>(fmt::format("\nUsage: {} {}{}{} [FLAGS]\n", program,
                                                            command.name.empty() ? "[COMMAND]" : command.name,
                                                            command.operands.empty() ? "" : " ", command.operands)));
  app.footer(footerOf(command, commands, program));
  app.allow_extras();
  app.set_version_flag("--version", "downscaler " DOWNSCALER_VERSION, "Print the version and exit");
  for (const auto& flag : allFlags()) {
    if ((flag.group & (command.groups | command.hiddenGroups)) != 0)
      addFlag(app, flag, (flag.group & command.groups) == 0, arguments);
  }
  try {
    app.parse(std::vector<std::string>(normal.flags.rbegin(), normal.flags.rend()));
  } catch (const CLI::CallForHelp&) {
    arguments.reply = app.help();
    return arguments;
  } catch (const CLI::CallForVersion& version) {
    arguments.reply = version.what() + std::string("\n");
    return arguments;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (const auto unknown = app.remaining(); !unknown.empty()) refuseUnknown(unknown.front(), command);
  if (command.operands.empty() && !arguments.operands.empty()) {
    throw UsageError(
        fmt::format("unexpected {}; a value with spaces needs quotes", text::quote(arguments.operands.front())));
  }
  return arguments;
}

}  // namespace downscaler::cli
