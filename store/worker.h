#pragma once

#include <algorithm>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace rota::store {

/// A thread that takes all waiting items at once, and sleeps while there are none.
template <typename Item>
class Worker {
 public:
  /// `work` must not throw.
  explicit Worker(std::function<void(std::vector<Item>)> work)
      : work_(std::move(work)), thread_([this] { run(); }) {}

  /// Finishes what was added.
  ~Worker() {
    change([this] { stopping_ = true; });
    thread_.join();
  }

  void add(Item item) {
    change([&] { waiting_.push_back(std::move(item)); });
  }

  /// Leaves `items` empty.
  void addAll(std::vector<Item>& items) {
    change([&] { std::ranges::move(items, std::back_inserter(waiting_)); });
    items.clear();
  }

  /// Drops the items that are still waiting.
  void replace(Item item) {
    std::vector<Item> items;
    items.push_back(std::move(item));
    change([&] { waiting_.swap(items); });
  }

 private:
  void change(const auto& edit) {
    {
      const std::lock_guard lock(mutex_);
      edit();
    }
    changed_.notify_one();
  }

  std::vector<Item> takeAll() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return stopping_ || !waiting_.empty(); });
    return std::exchange(waiting_, {});
  }

  void run() {
    for (auto items = takeAll(); !items.empty(); items = takeAll()) {
      work_(std::move(items));
    }
  }

  std::function<void(std::vector<Item>)> work_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Item> waiting_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace rota::store
