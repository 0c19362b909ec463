#pragma once

#include <map>

#include "downscaler/controller/published_settings.hpp"
#include "downscaler/kube/store.hpp"
#include "downscaler/support/notice.hpp"
#include "events.hpp"
#include "own_deployment.hpp"

namespace downscaler::controller {

/// Keeps this instance's entry of the ConfigMap downscaler-settings equal to its settings, while it leads.
class Publisher {
 public:
  struct Hooks {
    std::function<bool()> mayWrite;
    std::function<void(Events::Event)> postEvent;
    OnLeadersFiles onLeadersFiles;
  };

  /// `pod` is empty outside one.
  Publisher(kube::Client& client, std::string ns, const std::string& pod, Hooks hooks);

  void publish(PublishedSettings settings);
  /// As last given.
  [[nodiscard]] const PublishedSettings& settings() const { return *settings_; }
  /// Writes, if that is needed. Call when `mayWrite` may have become true.
  void reconcile();

 private:
  /// What we keep of the ConfigMap.
  struct Stored {
    std::string version;
    PublishedSettings::Entry ours;
    std::size_t othersBytes = 0;
    std::map<std::string, std::string> deploymentsByKey;  ///< Of the other entries.
    std::string owners;                                   ///< JSON; empty if the installation has made it.

    bool operator==(const Stored&) const = default;
  };

  [[nodiscard]] Stored decode(json::View configMap) const;
  void changed(const Stored* before, const Stored* after);
  void failedToRead(const kube::Response& response, unsigned failures);
  void followLeader();
  void announceRejections();
  [[nodiscard]] json::Node bodyFor(const PublishedSettings::Entry& entry) const;
  void write(const PublishedSettings::Entry& entry);
  void written(const kube::Response& response);
  void warnOfMissingFiles();
  void report(Code code, const std::string& message);

  kube::Client& client_;
  std::string ns_;
  Hooks hooks_;
  std::optional<PublishedSettings> settings_;
  std::optional<PublishedSettings::Entry> encoded_;
  std::vector<RejectedFile> announced_;
  const Stored* stored_ = nullptr;                         ///< In `store_`.
  bool followed_ = false;                                  ///< The stored entry, with the present rejections.
  kube::RewriteLimit rewrites_{1, std::chrono::hours(1)};  ///< Of the same settings.
  unsigned failures_ = 0;
  std::string lastReport_;
  net::Timer pause_;
  net::Handle request_;
  OwnDeployment deployment_;
  std::optional<kube::Store<Stored>> store_;
};

}  // namespace downscaler::controller
