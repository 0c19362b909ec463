#pragma once

#include <cstdint>

#include "downscaler/kube/client.hpp"

namespace downscaler::kube {

struct Collection {
  std::string path;
  std::string fieldSelector;
  std::string labelSelector;
  bool metadataOnly = false;
  /// Spares etcd a scan. The answer may lag and comes in one page, so this is only for narrow searches.
  bool fromServerCache = false;
  unsigned pageSize = 100;  ///< Parsing a page takes some five times its size.
};

enum class Verb : std::uint8_t { List, Watch };

/// Lists a collection in pages and then, if asked to, watches it for good. It retries every failure itself.
class Reflector {
 public:
  /// A view lasts only for the call.
  struct Handlers {
    std::function<void()> onListBegin = [] {};
    std::function<void(json::View)> onObject;
    std::function<void(json::View)> onDelete = [](json::View) {};
    /// Whatever was not seen since `onListBegin` is gone.
    std::function<void()> onListEnd = [] {};
    /// With the number of failures in a row. It may stop the reflector.
    std::function<void(Verb, const Response&, unsigned)> onFailure;
  };

  struct Options {
    bool watch = true;
    Seconds longestWaitWhenForbidden{30};
  };

  Reflector(Client& client, Collection collection, Handlers handlers, Options options);

  /// Begins anew with a list, at once.
  void start();
  /// No handler runs after this, until `start`.
  void stop();

 private:
  [[nodiscard]] Request requestFor(std::string query, std::string_view metadataKind) const;
  void list();
  void requestPage(const std::string& token);
  void readPage(const Response& response);
  void watch();
  bool readEvent(std::string_view line);
  void watchEnded(const Response& response, Steady::duration lasted);
  void fail(Verb verb, const Response& response, void (Reflector::*retry)());

  Client& client_;
  Collection collection_;
  Handlers handlers_;
  Options options_;
  Timer retry_;
  LineSplitter lines_;
  std::string resourceVersion_;
  std::optional<Response> errorEvent_;
  unsigned failures_ = 0;
  unsigned watchFailures_ = 0;
  std::uint64_t run_ = 0;  // Replies to an earlier run are dropped.
};

struct Listing {
  Collection collection;
  /// It sees objects again if the list has to start over.
  std::function<void(json::View)> onObject;
  std::function<void(const Response&)> onGiveUp;
};

/// For commands: runs the loop until each is listed or given up, side by side.
void listAll(Client& client, const std::vector<Listing>& listings);

/// Whether a failure is one that a command should stop trying after.
bool isFinal(const Response& response, unsigned failures);

}  // namespace downscaler::kube
