#pragma once

#include <memory>

namespace downscaler {

/// Like std::optional, for a part that few of many objects have: unset, it takes only a pointer's room.
template <typename Value>
class Boxed {
 public:
  Boxed() = default;
  explicit Boxed(Value value) : value_(std::make_unique<Value>(std::move(value))) {}
  Boxed(const Boxed& other) : value_(other ? std::make_unique<Value>(*other) : nullptr) {}
  Boxed(Boxed&&) noexcept = default;
  Boxed& operator=(Boxed other) noexcept {
    value_.swap(other.value_);
    return *this;
  }
  ~Boxed() = default;

  explicit operator bool() const { return value_ != nullptr; }
  const Value& operator*() const { return *value_; }
  const Value* operator->() const { return value_.get(); }
  bool operator==(const Boxed& other) const { return value_ && other ? *value_ == *other : value_ == other.value_; }

 private:
  std::unique_ptr<Value> value_;
};

}  // namespace downscaler
