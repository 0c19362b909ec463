#include "downscaler/net/system_loop.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <optional>
#include <random>
#include <thread>
#include <utility>

namespace downscaler::net {
namespace {

namespace asio = boost::asio;

/// Asio cannot cancel a wait that has already ended, so its handler reaches the task through a weak pointer.
class Wait final : public Pending {
 public:
  explicit Wait(Task task) : task_(std::make_shared<Task>(std::move(task))) {}

  [[nodiscard]] auto handler() const {
    return [weak = std::weak_ptr(task_)](auto&&...) {
      if (const auto task = weak.lock()) (*task)();
    };
  }

  std::optional<asio::steady_timer> timer;

 private:
  std::shared_ptr<Task> task_;
};

}  // namespace

struct SystemLoop::State {
  asio::io_context context{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
  asio::signal_set signals{context};
  std::mt19937_64 generator{std::random_device{}()};
  Duration linger{};
};

SystemLoop::SystemLoop() : state_(std::make_unique<State>()) {}
SystemLoop::~SystemLoop() = default;

std::uint64_t SystemLoop::randomBelow(std::uint64_t bound) {
  return std::uniform_int_distribution<std::uint64_t>(0, bound - 1)(state_->generator);
}

Handle SystemLoop::after(Duration delay, Task task) {
  auto wait = std::make_unique<Wait>(std::move(task));
  if (delay <= Duration::zero()) {
    asio::post(state_->context, wait->handler());
  } else {
    wait->timer.emplace(state_->context, delay).async_wait(wait->handler());
  }
  return wait;
}

Handle SystemLoop::onTerminate(Task task) {
  auto wait = std::make_unique<Wait>(std::move(task));
  state_->signals.add(SIGTERM);
  state_->signals.add(SIGINT);
  state_->signals.async_wait(wait->handler());
  return wait;
}

void SystemLoop::linger(Duration time) { state_->linger = time; }

void SystemLoop::runUntil(const std::function<bool()>& done) {
  state_->context.restart();
  const auto keepRunning = asio::make_work_guard(state_->context);
  while (!done()) {
    if (state_->linger == Duration::zero()) {
      state_->context.run_one();
    } else if (state_->context.poll_one() == 0) {
      std::this_thread::sleep_for(std::exchange(state_->linger, {}));
    }
  }
}

asio::io_context& SystemLoop::context() { return state_->context; }

}  // namespace downscaler::net
