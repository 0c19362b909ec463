#pragma once

#include <exception>
#include <list>

#include "downscaler/kube/reflector.hpp"

namespace downscaler::kube {

struct Listing {
  Collection collection;
  /// It sees objects again if the list has to start over.
  std::function<void(json::View)> onObject;
  std::function<void(const Response&)> onGiveUp = [](const Response&) {};
};

/// Requests and the steps between them, taken in order while the loop serves others. Each method only adds a step.
/// The steps that a step adds come right after it. An exception ends the pipeline, and so does destroying it.
class Pipeline {
 public:
  using OnReply = std::function<void(const Response&)>;

  /// With no client, as for files, no step may wait.
  explicit Pipeline(Client* client) : client_(client) {}
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  void then(net::Task step) { steps_.insert(next_, std::move(step)); }
  /// Waits until the work that `begin` starts calls `resume`.
  void await(std::function<net::Handle(net::Task resume)> begin);
  void pause(net::Duration length);
  void waitUntil(std::function<bool()> holds);

  /// It tries a few times if the server is overloaded.
  void fetch(Request request, OnReply onReply) { tryFetch(std::move(request), std::move(onReply), 1); }
  /// Side by side, until each is listed or given up.
  void list(std::vector<Listing> listings);
  /// Reads an object and sends the write that `change` makes of that reply, if it makes one. After a conflict it
  /// begins again, a few times.
  void update(std::string path, std::function<std::optional<Request>(const Response&)> change, OnReply onWritten) {
    tryUpdate(std::move(path), std::move(change), std::move(onWritten), 1);
  }

  /// Makes a value for the steps to share, which lasts as long as the pipeline.
  template <typename Value, typename... Arguments>
  Value& keep(Arguments&&... arguments) {
    const auto value = std::make_shared<Value>(std::forward<Arguments>(arguments)...);
    kept_.push_back(value);
    return *value;
  }

  /// `done` gets the exception that ended it, or null. It may run at once, and may destroy the pipeline.
  void start(std::function<void(std::exception_ptr)> done);

  [[nodiscard]] Client& client() const { return *client_; }

 private:
  void tryFetch(Request request, OnReply onReply, unsigned tries);
  void tryUpdate(std::string path, std::function<std::optional<Request>(const Response&)> change, OnReply onWritten,
                 unsigned tries);
  void poll(std::function<bool()> holds, std::optional<net::TimePoint> since);
  void proceed();

  Client* client_;
  std::list<std::shared_ptr<void>> kept_;
  std::list<net::Task> steps_;
  std::list<net::Task>::iterator next_ = steps_.end();
  std::function<void(std::exception_ptr)> done_;
  net::Handle pending_;
};

/// Only for a command's `main`: runs the loop until the steps that `addSteps` adds are done. It throws what they do.
void runToEnd(Client* client, const std::function<void(Pipeline&)>& addSteps);

}  // namespace downscaler::kube
