// The files that flags name: calendars, the policy and the kinds file.
#pragma once

#include "downscaler/operations/settings.hpp"
#include "input/arguments.hpp"

namespace downscaler::cli {

/// Reads a file that a flag names; unset to go on without it. Throws FileError.
using FileReader = std::function<std::optional<std::string>(std::string_view flag, const std::string& path)>;
std::optional<std::string> readLocalFile(std::string_view flag, const std::string& path);

/// What the daemon has published. A daemon asks only once the file of that flag has turned out to be broken.
using LastGoodFiles = std::function<controller::SettingsFiles(std::string_view flag)>;

/// Throws UsageError.
std::vector<controller::CalendarFile> calendarFilesOf(const Arguments& arguments);

/// Loads each file or, if it is broken, its last good copy. Throws UsageError where there is none.
class FileLoader {
 public:
  /// `lastGood` may be null.
  FileLoader(const Arguments& arguments, const FileReader& reader, const LastGoodFiles& lastGood)
      : arguments_(arguments), reader_(reader), lastGood_(lastGood) {}

  schedule::Calendars loadCalendars();
  std::optional<policy::RuleSet> loadPolicy(const policy::Config& config);
  /// With those of `--include-resources`.
  workload::Kinds loadKinds();

  /// Whether the reader did not have some file.
  [[nodiscard]] bool skippedAny() const { return skippedAny_; }
  /// Hands over what was loaded and what was rejected.
  void describeIn(operations::Settings& settings) &&;

 private:
  struct File {
    std::string_view flag;
    std::string name;
    std::string path;
    std::function<void(const std::string& content)> use;
    std::function<bool(const controller::SettingsFiles&)> useCopy;  ///< False if they have none.
  };

  void load(const File& file);
  [[nodiscard]] bool usesCopyOf(const File& file) const;
  void loadYaml(std::string_view flag, std::string_view name,
                std::optional<std::string> controller::SettingsFiles::* member,
                const std::function<void(const std::string& content, std::string_view path)>& parse);

  const Arguments& arguments_;
  const FileReader& reader_;
  const LastGoodFiles& lastGood_;
  std::vector<operations::CalendarSource> calendars_;
  controller::SettingsFiles files_;
  std::vector<controller::RejectedFile> rejected_;
  bool skippedAny_ = false;
};

}  // namespace downscaler::cli
