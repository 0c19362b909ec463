#pragma once

#include <deque>
#include <set>

#include "downscaler/controller/cache.hpp"
#include "downscaler/kube/discovery.hpp"
#include "downscaler/kube/reflector.hpp"

namespace downscaler::controller {

enum class Coverage : std::uint8_t { Pending, Read, Absent, Unreadable };

/// How much it matters if a kind cannot be read.
enum class Need : std::uint8_t { Required, Wanted, Quiet };

/// What a Feed needs from the Mirror around it.
class FeedHost {
 public:
  FeedHost() = default;
  FeedHost(const FeedHost&) = delete;
  FeedHost& operator=(const FeedHost&) = delete;
  virtual ~FeedHost() = default;

  virtual void coverageChanged(bool recovered) = 0;
  /// Whether the server is known to answer, so that a kind that keeps failing is that kind's own trouble.
  [[nodiscard]] virtual bool serverAnswers() const = 0;
  /// Whether we will be told when a definition is installed.
  [[nodiscard]] virtual bool watchesDefinitions() const = 0;
  virtual void report(const std::string& message, bool counts) = 0;
  /// The server cannot be reached, or does not know us.
  virtual void reportOutage(const kube::Response& response, bool final) = 0;
};

struct FeedContext {
  FeedHost& host;
  kube::Client& client;
  Cache& cache;
  workload::Kinds& kinds;
  const std::set<std::string, std::less<>>& namespaces;  ///< Empty for all.
  bool watch = true;
};

/// Brings one kind into the cache: finds its version, then lists and watches it in each namespace.
class Feed {
 public:
  Feed(const FeedContext& context, workload::Kind& kind, Need need);

  [[nodiscard]] const workload::Kind& kind() const { return kind_; }
  [[nodiscard]] const kube::Resource& resource() const { return resource_; }
  [[nodiscard]] Coverage coverage(std::string_view ns) const;
  [[nodiscard]] bool pending() const;
  [[nodiscard]] bool absent() const { return discovery_ == Coverage::Absent; }

  /// Its definition may just have been installed.
  void lookAgain();
  /// Its permission may just have been granted.
  void retryUnreadable();

 private:
  struct Slice {
    std::string ns;
    std::unique_ptr<kube::Reflector> reflector;
    Coverage coverage = Coverage::Pending;
    std::uint16_t listing = 0;
    std::string lastReport;
  };

  void discover();
  void discovered(const kube::Discovered& found);
  void notServed();
  void readDefinition();
  void startSlices();
  [[nodiscard]] kube::Collection collectionFor(const std::string& ns) const;
  void failed(Slice& slice, kube::Verb verb, const kube::Response& response, unsigned failures);
  void vanished();
  /// Reports the failure if it is worth it, and returns whether to go on without the data.
  bool givesUp(const std::string& what, const kube::Response& response, unsigned failures, std::string& lastReport);
  void reportOnce(std::string message, std::string& lastReport, bool counts = true);
  void settle(Coverage& place, Coverage coverage);

  FeedContext context_;
  workload::Kind& kind_;
  Need need_;
  kube::Resource resource_;
  kube::Timer timer_;
  Coverage discovery_ = Coverage::Pending;
  bool discovering_ = false;
  unsigned failures_ = 0;
  unsigned eagerLooks_ = 0;
  std::string lastReport_;
  std::deque<Slice> slices_;
};

}  // namespace downscaler::controller
