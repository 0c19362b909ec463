#include "virtual_loop.hpp"

#include <stdexcept>

namespace downscaler::simulator {

class VirtualLoop::Wait final : public net::Pending {
 public:
  Wait(VirtualLoop& loop, Turn turn) : loop_(loop), turn_(std::move(turn)) {}
  ~Wait() override { loop_.tasks_.erase(turn_); }

 private:
  VirtualLoop& loop_;
  Turn turn_;
};

VirtualLoop::Turn VirtualLoop::schedule(Duration delay, net::Task task) {
  const Turn turn(elapsed_ + std::max(delay, Duration::zero()), ++scheduled_);
  tasks_.emplace(turn, std::move(task));
  return turn;
}

net::Handle VirtualLoop::after(Duration delay, net::Task task) {
  return std::make_unique<Wait>(*this, schedule(delay, std::move(task)));
}

void VirtualLoop::spawn(Duration delay, net::Task task) { schedule(delay, std::move(task)); }

void VirtualLoop::runUntil(const std::function<bool()>& done) {
  constexpr unsigned mostAtOneInstant = 1'000'000;
  for (unsigned atThisInstant = 0; !done(); ++atThisInstant) {
    if (tasks_.empty()) throw std::logic_error("the loop waits for ever");
    if (atThisInstant > mostAtOneInstant) throw std::logic_error("the loop spins");
    const auto next = tasks_.extract(tasks_.begin());
    if (next.key().first > elapsed_) atThisInstant = 0;
    elapsed_ = next.key().first;
    next.mapped()();
  }
}

}  // namespace downscaler::simulator
