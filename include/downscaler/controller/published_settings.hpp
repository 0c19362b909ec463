// The settings that a daemon really uses, as one entry of the ConfigMap downscaler-settings.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "downscaler/plan/mornings.hpp"
#include "downscaler/schedule/holidays.hpp"
#include "downscaler/support/error.hpp"
#include "downscaler/support/json.hpp"

namespace downscaler::controller {

inline constexpr std::string_view settingsName = "downscaler-settings";

/// The last good content of the files that the flags name.
struct SettingsFiles {
  static constexpr std::string_view policyName = "policy";
  static constexpr std::string_view kindsName = "kinds file";
  static std::string calendarName(std::string_view calendar) { return "calendar " + std::string(calendar); }

  std::optional<std::string> policy;
  std::optional<std::string> kinds;
  schedule::Calendars calendars;

  /// Of those that are here.
  [[nodiscard]] std::vector<std::string> names() const;
  bool operator==(const SettingsFiles&) const = default;
};

/// A comment may hold anything, so only the content of a YAML file is published.
std::string withoutComments(const std::string& content);

/// A standby that rejects a file may have missed its last good content, so it is told what the leader uses.
using OnLeadersFiles = std::function<void(const SettingsFiles&)>;

/// A file whose present content is not in use.
struct RejectedFile {
  std::string name;  ///< As in SettingsFiles.
  std::string path;
  int line = 0;  ///< 0 if the error has none.
  std::string error;

  static RejectedFile of(std::string_view name, std::string path, const FileError& error);
  /// Like `policy.yaml:3: what is wrong`.
  [[nodiscard]] std::string describe() const { return FileError(path, line, error).what(); }
  bool operator==(const RejectedFile&) const = default;
};

/// The Deployment that a daemon runs in.
struct DeploymentRevision {
  std::string name;
  std::string uid;
  std::string revision;

  bool operator==(const DeploymentRevision&) const = default;
};

/// It never holds a URL, a header or a credential, since many may be allowed to read it.
struct PublishedSettings {
  struct Flag {
    std::string name;
    std::vector<std::string> values;
    std::string origin;  ///< `--flag` or `VARIABLE`.

    bool operator==(const Flag&) const = default;
  };

  /// The texts under its two keys.
  struct Entry {
    std::string json;
    std::string packedFiles;  ///< Base64. Empty where the files are small enough to stand in the JSON.

    bool operator==(const Entry&) const = default;
  };

  std::string scope;  ///< Tells it from the entries of other instances.
  std::string version;
  std::optional<DeploymentRevision> deployment;
  std::vector<Flag> flags;
  bool hasActivator = false;
  bool hasActivityQuery = false;
  std::map<Symbol, Seconds> wakeAhead;  ///< By namespace: what `auto` has learnt.
  std::set<std::string> nodeGroups;     ///< Those that the daemon runs in, and so does not put down.
  SettingsFiles files;
  std::vector<RejectedFile> rejected;
  std::vector<std::string> missing;  ///< The files that did not fit. `encode` finds them out.

  /// In `data`, and in `binaryData`.
  [[nodiscard]] std::string key() const;
  [[nodiscard]] std::string packedKey() const { return packedKeyBeside(key()); }
  static std::string packedKeyBeside(const std::string& key) { return key + ".files.gz"; }

  /// Leaves files out, the largest first, until it takes no more bytes than that.
  [[nodiscard]] Entry encode(std::size_t room) const;

  /// Nothing if it is damaged or of another format.
  static std::optional<PublishedSettings> decode(const Entry& entry);
  /// Without the entries that are damaged or of another format.
  static std::vector<PublishedSettings> readAll(json::View configMap);
  bool operator==(const PublishedSettings&) const = default;
};

}  // namespace downscaler::controller
