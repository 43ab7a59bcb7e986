#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>

namespace rota::kube {

/// Lets a bounded number of calls go on, in order.
struct CallQueue {
  int free;
  std::list<std::function<void()>> waiting{};
};

/// `begin` may come during the constructor, or during another turn's destructor.
class CallTurn {
 public:
  CallTurn(std::shared_ptr<CallQueue> queue, std::function<void()> begin)
      : queue_(std::move(queue)) {
    place_ = queue_->waiting.emplace(queue_->waiting.end(), [this, begin = std::move(begin)] {
      place_.reset();
      begin();
    });
    admit();
  }
  CallTurn(const CallTurn&) = delete;
  CallTurn& operator=(const CallTurn&) = delete;

  ~CallTurn() {
    if (place_) {
      queue_->waiting.erase(*place_);
    } else {
      ++queue_->free;
      admit();
    }
  }

 private:
  void admit() const {
    if (queue_->free > 0 && !queue_->waiting.empty()) {
      --queue_->free;
      queue_->waiting.front()();
      queue_->waiting.pop_front();
    }
  }

  std::shared_ptr<CallQueue> queue_;
  std::optional<std::list<std::function<void()>>::iterator> place_;
};

}  // namespace rota::kube
