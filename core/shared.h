#pragma once

#include <atomic>
#include <memory>
#include <utility>

namespace rota {

/// A value that copies of a record share. May be null. Compares by value.
template <typename T>
class Shared {
 public:
  Shared() = default;
  explicit Shared(T value) : value_(std::make_shared<T>(std::move(value))) {}

  explicit operator bool() const { return value_ != nullptr; }
  const T& operator*() const { return *value_; }
  const T* operator->() const { return value_.get(); }

  /// This copy's own, made if it is null. No other copy sees the change.
  T& edit() {
    if (value_.use_count() != 1) {
      value_ = value_ ? std::make_shared<T>(*value_) : std::make_shared<T>();
    }
    // Pairs with the release of a copy on another thread.
    std::atomic_thread_fence(std::memory_order_acquire);
    return *value_;
  }

  bool operator==(const Shared& other) const {
    return value_ == other.value_ || (value_ && other.value_ && *value_ == *other.value_);
  }

 private:
  std::shared_ptr<T> value_;
};

}  // namespace rota
