#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace rota::sim {

/// SplitMix64. The standard distributions differ between libraries, so a seed would not travel.
/// Nor would it with two draws among a call's arguments, whose order is the compiler's choice.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  std::uint32_t below(std::uint64_t bound) { return static_cast<std::uint32_t>(next() % bound); }
  std::uint32_t between(std::uint32_t low, std::uint32_t high) {
    return low + below(high - low + 1);
  }
  bool oneIn(std::uint32_t times) { return below(times) == 0; }

  template <typename T>
  T among(std::initializer_list<T> values) {
    return values.begin()[below(values.size())];
  }

  /// `items` must not be empty.
  template <typename Container>
  auto& pick(Container& items) {
    return *std::next(items.begin(), below(items.size()));
  }

 private:
  std::uint64_t state_;
};

}  // namespace rota::sim
