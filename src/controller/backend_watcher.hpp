#pragma once

#include <list>
#include <map>

#include "downscaler/kube/reflector.hpp"
#include "feed_context.hpp"
#include "gate.hpp"

namespace downscaler::controller {

/// Reads what says which workloads the API server calls: webhook configurations, APIServices, the definitions of the
/// included kinds, and the Services in the namespaces that those name.
class BackendWatcher {
 public:
  /// `namespaces` are those whose workloads are read; none are all of them.
  BackendWatcher(const FeedContext& context, const policy::Filters& filters, const Namespaces& namespaces);

  void follow();
  /// Its permission may just have been granted.
  void retryIfForbidden();

  /// Like `the webhook configurations`, if they may hide a backend in that namespace; empty if all is known.
  [[nodiscard]] std::string_view unreadIn(const Symbol& ns) const;
  [[nodiscard]] bool pending() const;
  [[nodiscard]] bool finished() const;

 private:
  using Keys = kube::Store<workload::ObjectKey>;

  /// One list and watch. The cache has what the objects say, and this their keys.
  struct Reader {
    Reader(BackendWatcher& owner, const kube::Collection& itsCollection, std::string_view itsDescription);

    kube::Collection collection;
    std::string_view description;
    ReadReporter::Source source{.need = Need::Wanted};
    bool gaveUp = false;
    Gate gate;
    Keys keys;
  };

  Keys::Handlers handlersFor(Reader& reader);
  void failed(Reader& reader, kube::Verb verb, const kube::Response& response, unsigned failures);
  void refused(Reader& reader);
  void changed(const Reader& reader);
  void dropUnusedServices();
  [[nodiscard]] bool anyReader(const std::function<bool(const Reader&)>& holds) const;
  void forEachReader(const std::function<void(Reader&)>& visit);

  const FeedContext& context_;
  const policy::Filters& filters_;
  const Namespaces& namespaces_;
  bool watch_;
  bool toldOfRefusal_ = false;
  std::list<Reader> callers_;
  std::map<Symbol, Reader> services_;
};

}  // namespace downscaler::controller
