#pragma once

#include "downscaler/net/loop.hpp"

namespace boost::asio {
class io_context;
}

namespace downscaler::net {

/// The loop on the machine's own clocks, sockets and signals.
class SystemLoop final : public Loop {
 public:
  SystemLoop();
  ~SystemLoop() override;

  [[nodiscard]] TimePoint now() const override { return std::chrono::steady_clock::now(); }
  [[nodiscard]] WallTime wallTime() const override { return std::chrono::system_clock::now(); }
  std::uint64_t randomBelow(std::uint64_t bound) override;
  [[nodiscard]] Handle after(Duration delay, Task task) override;
  [[nodiscard]] Handle onTerminate(Task task) override;
  void linger(Duration time) override;
  void runUntil(const std::function<bool()>& done) override;

  boost::asio::io_context& context();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace downscaler::net
