#pragma once

#include "feed_context.hpp"
#include "gate.hpp"

namespace downscaler::controller {

/// Lists and watches one kind in one namespace, or in all, into the cache.
class Informer {
 public:
  /// `onNotFound` runs at a 404, which may mean that the kind has moved or gone.
  Informer(const FeedContext& context, const workload::Kind& kind, Symbol ns, Need need, net::Task onNotFound);

  /// In place of what it read until now, whose records stay until the new list is whole.
  void read(const kube::Resource& resource);
  void lookupFailed(bool final);
  void follow();
  /// Its permission may just have been granted.
  void retryIfForbidden();

  [[nodiscard]] Coverage coverage() const { return gate_.coverage(); }
  /// Whether it has been listed or given up.
  [[nodiscard]] bool finished() const { return gaveUp_ || coverage() == Coverage::Read; }
  /// False from the moment that its watch breaks until its next list is whole.
  [[nodiscard]] bool upToDate() const { return upToDate_; }
  /// Counts the lists that were begun.
  [[nodiscard]] std::uint16_t listing() const { return listing_; }

 private:
  void listBegan();
  void listed();
  void setUpToDate(bool upToDate);
  void failed(kube::Verb verb, const kube::Response& response, unsigned failures);
  void refused(kube::Verb verb, const std::string& what);

  const FeedContext& context_;
  const workload::Kind& kind_;
  Symbol ns_;
  net::Task onNotFound_;
  ReadReporter::Source source_;
  Gate gate_;
  Symbol resourceName_;
  std::uint16_t listing_ = 0;
  bool gaveUp_ = false;
  bool upToDate_ = false;
  std::optional<kube::Reflector> reflector_;
};

}  // namespace downscaler::controller
