#pragma once

#include "downscaler/operations/examine.hpp"
#include "input/settings.hpp"
#include "output/terminal.hpp"

namespace downscaler::cli {

/// The installed daemons' settings, under the flags that were typed. Daemons that look after none of the namespaces
/// are left out. Throws UsageError, InputError or ClusterError.
operations::SettingsInForce settingsInForce(const Arguments& arguments, const operations::Source& source,
                                            const Namespaces& namespaces);

/// The cluster or the files that the flags name.
class OpenSource {
 public:
  /// Throws UsageError or InputError.
  explicit OpenSource(const Arguments& arguments);

  [[nodiscard]] const operations::Source& source() const { return source_; }
  /// The context's; empty for files.
  [[nodiscard]] std::string ownNamespace() const { return cluster_ ? cluster_->transport.access().ns : ""; }
  void wipeProgress() { progress_.wipe(); }

 private:
  std::optional<operations::Manifests> manifests_;
  std::optional<Cluster> cluster_;
  Progress progress_;
  operations::Source source_;
};

/// What a command for people looks at, from its operands and flags.
class Inquiry : public OpenSource {
 public:
  /// What a cluster's view is with neither `-n` nor `-A`.
  enum class Breadth : std::uint8_t { OwnNamespace, Everything };

  /// Throws UsageError, InputError or ClusterError.
  Inquiry(const Arguments& arguments, Breadth breadth);

  operations::Lookup& lookup() { return *lookup_; }

 private:
  std::optional<operations::Lookup> lookup_;
};

/// For `doctor` and `report`. Says on standard error which settings were used, and what could not be checked.
operations::Survey surveyFor(const Arguments& arguments);

}  // namespace downscaler::cli
