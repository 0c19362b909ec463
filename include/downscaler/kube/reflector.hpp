#pragma once

#include <cstdint>

#include "downscaler/kube/discovery.hpp"

namespace downscaler::kube {

struct Collection {
  Resource resource;
  std::string ns;  ///< Empty for all.
  std::string fieldSelector;
  std::string labelSelector;
  bool metadataOnly = false;
  /// Spares etcd a scan. The answer may lag and comes in one page, so this is only for narrow searches.
  bool fromServerCache = false;
  unsigned pageSize = 50;  ///< Parsing a page takes some five times its size.
};

enum class Verb : std::uint8_t { List, Watch };

/// Lists a collection in pages and then, if asked to, watches it for good. It retries every failure itself.
///
/// A watch resumes only if the server itself ended the last one a moment ago. After anything else etcd may have been
/// restored, which leaves a watch from our version silent, so it lists again.
class Reflector {
 public:
  /// A view lasts only for the call. `onListEnd` and `onFailure` may stop or destroy the reflector.
  struct Handlers {
    std::function<void()> onListBegin = [] {};
    std::function<void(json::View)> onObject;
    std::function<void(json::View)> onDelete = [](json::View) {};
    /// A page has come, and more are to follow.
    std::function<void()> onPage = [] {};
    /// Whatever was not seen since `onListBegin` is gone.
    std::function<void()> onListEnd = [] {};
    /// With the number of failures in a row.
    std::function<void(Verb, const Response&, unsigned)> onFailure;
  };

  struct Options {
    bool watch = true;
    Seconds longestWaitWhenForbidden{30};
  };

  /// Begins with a list, at once.
  Reflector(Client& client, Collection collection, Handlers handlers, Options options);
  Reflector(const Reflector&) = delete;
  Reflector& operator=(const Reflector&) = delete;

  /// Begins anew, whatever it is waiting for.
  void list();
  /// Goes on to watch, if it was made only to list.
  void follow();
  /// No handler runs after this, until `list`.
  void stop() { step_.reset(); }

 private:
  [[nodiscard]] Request requestFor(std::string query, std::string_view metadataKind) const;
  void requestPage(const std::string& token);
  void readPage(const Response& response);
  void resume();
  void watch();
  bool readEvent(std::string_view line);
  void watchEnded(const Response& response, net::Duration lasted);
  void later(net::Duration delay, void (Reflector::*next)());
  void fail(Verb verb, const Response& response, void (Reflector::*retry)());

  Client& client_;
  net::Loop& loop_;
  Collection collection_;
  Handlers handlers_;
  Options options_;
  net::LineSplitter lines_;
  std::string resourceVersion_;
  net::TimePoint currentAt_;  // When we last knew that we had missed nothing.
  std::optional<Response> errorEvent_;
  bool doubted_ = false;
  unsigned listFailures_ = 0;
  unsigned watchFailures_ = 0;
  unsigned refusalsInARow_ = 0;
  net::Handle step_;  // The one request or pause that is under way.
};

/// The versions of one resource are integers of any length.
bool isOlder(std::string_view version, std::string_view than);

}  // namespace downscaler::kube
