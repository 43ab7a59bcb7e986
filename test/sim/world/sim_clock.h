#pragma once

#include "core/clock.h"

namespace rota::sim {

class SimClock final : public Clock {
 public:
  Micros wall() const override { return steady_ + wallOffset_; }
  Micros steady() const override { return steady_; }
  void wakeAt(std::optional<Micros> when) override { alarm_ = when; }

  std::optional<Micros> alarm() const { return alarm_; }
  void advance(Micros duration) { steady_ += duration; }
  void stepWall(Micros step) { wallOffset_ += step; }

 private:
  Micros steady_ = 1000 * kSecond;
  Micros wallOffset_ = 1'700'000'000 * kSecond;
  std::optional<Micros> alarm_;
};

}  // namespace rota::sim
