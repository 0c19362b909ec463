#pragma once

#include "downscaler/support/time.hpp"
#include "input/arguments.hpp"

namespace downscaler::cli {

/// The daemon is first.
std::span<const Command> allCommands();

int runDaemon(const Arguments& arguments);
int runPlan(const Arguments& arguments);
int runRestore(const Arguments& arguments);
int runStatus(const Arguments& arguments);
int runExplain(const Arguments& arguments);
int runHistory(const Arguments& arguments);
int runLint(const Arguments& arguments);
int runWake(const Arguments& arguments);
int runSleep(const Arguments& arguments);
int runPause(const Arguments& arguments);
int runResume(const Arguments& arguments);
int runDoctor(const Arguments& arguments);
int runReport(const Arguments& arguments);
int runSuggest(const Arguments& arguments);
int runUi(const Arguments& arguments);
int reportMornings(const Arguments& arguments, std::string_view output);
int reportUnused(const Arguments& arguments, Seconds length, std::string_view output);
int runCompletion(const Arguments& arguments);

/// What the last of the words may become, one on each line.
void printCompletions(std::span<const std::string> words, const Environment& environment);

}  // namespace downscaler::cli
