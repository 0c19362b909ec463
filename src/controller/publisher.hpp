#pragma once

#include <map>

#include "downscaler/controller/published_settings.hpp"
#include "downscaler/kube/reflector.hpp"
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
  };

  void seen(json::View configMap);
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
  std::optional<Stored> stored_;
  bool followed_ = false;  ///< The stored entry, with the present rejections.
  bool listed_ = false;
  bool seenInList_ = false;
  unsigned writes_ = 0;  ///< Of the same settings, in a row.
  unsigned failures_ = 0;
  net::TimePoint lastWrite_;
  std::string lastReport_;
  net::Timer pause_;
  net::Handle request_;
  OwnDeployment deployment_;
  std::optional<kube::Reflector> reflector_;
};

}  // namespace downscaler::controller
