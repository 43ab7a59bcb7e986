#include "rpc/server/pacer.h"

#include <algorithm>
#include <utility>

namespace rota {
namespace {

constexpr std::chrono::microseconds kShortestSlice{300};

/// What a slice sets off lengthens the next turn, so without a bound the slices would grow.
constexpr std::chrono::microseconds kLongestSlice{1000};

/// Where others make the turns long, the waiters still get this part of them.
constexpr int kPartOfTurn = 8;

}  // namespace

Pacer::Pacer(uv_loop_t* loop, Clock::duration patience)
    : patience_(patience), eachTurn_(makeHandle(this, uv_idle_init, loop)) {}

kj::Promise<void> Pacer::turn() {
  const Clock::time_point now = Clock::now();
  if (waiters_.empty()) {
    busySince_ = now;
    uv_idle_start(eachTurn_.get(), [](uv_idle_t* handle) { ownerOf<Pacer>(handle).beginSlice(); });
  }
  auto [promise, fulfiller] = kj::newPromiseAndFulfiller<void>();
  waiters_.push_back({now, std::move(fulfiller)});
  return std::move(promise);
}

void Pacer::beginSlice() {
  // Every other turn is left to what came during the slice, whose replies then leave at once.
  if (std::exchange(rests_, false)) {
    return;
  }
  rests_ = true;
  const Clock::time_point now = Clock::now();
  const Clock::duration length = std::clamp<Clock::duration>(
      (now - std::exchange(busySince_, now)) / kPartOfTurn, kShortestSlice, kLongestSlice);
  do {
    releaseFirst();
  } while (!waiters_.empty() && now - waiters_.front().since >= patience_);
  slice_ = releaseUntil(now + length).eagerlyEvaluate(nullptr);
}

void Pacer::releaseFirst() {
  waiters_.front().fulfiller->fulfill();
  waiters_.pop_front();
  if (waiters_.empty()) {
    uv_idle_stop(eachTurn_.get());
  }
}

kj::Promise<void> Pacer::releaseUntil(Clock::time_point end) {
  if (waiters_.empty()) {
    return kj::READY_NOW;
  }
  // After the last one's first step, and not after all else, which a flood would never let come.
  return kj::evalLater([this, end]() -> kj::Promise<void> {
    if (waiters_.empty() || Clock::now() >= end) {
      return kj::READY_NOW;
    }
    releaseFirst();
    return releaseUntil(end);
  });
}

}  // namespace rota
