#pragma once

#include <set>
#include <tuple>

#include "core/schema/launch.h"

namespace rota {

/// Adds `times` × `amount`, which may be negative.
void add(Resources& total, const Resources& amount, std::int64_t times);

/// How many times `need` fits into `free`, counted up to `limit`.
std::int64_t timesFitting(const Resources& free, const Resources& need, std::int64_t limit);

inline bool holds(const Resources& free, const Resources& need) {
  return timesFitting(free, need, 1) == 1;
}

std::int64_t customCount(const Resources& resources, const std::string& name);

/// What is left of one node. It is negative where the node came back smaller than its bookings.
struct Room {
  Resources free;
  std::map<std::uint32_t, std::int64_t> bookedGpus;  // By device number, without the idle ones.
  std::set<AttemptKey> attempts;
  bool operator==(const Room&) const = default;
};

/// What each node has left, with the nodes that take new work in order of that.
class Capacity {
 public:
  /// Free GPUs, CPUs and memory, then the node's name: the tightest fit comes first.
  using Offer = std::tuple<std::int64_t, std::int64_t, std::int64_t, std::string>;

  const Room& room(const std::string& node) const;
  const std::set<Offer>& offers() const { return offers_; }

  /// On the nodes that take new work.
  const Resources& totalFree() const { return totalFree_; }

  /// Changes the node's size, which at first is nothing, and makes it take new work.
  void open(const std::string& node, const Resources& oldSize, const Resources& newSize);
  void close(const std::string& node);

  void book(const AttemptKey& key, const Booking& booking);
  void release(const AttemptKey& key, const Booking& booking);

  bool operator==(const Capacity&) const = default;

 private:
  Offer offerOf(const std::string& node) const;
  void offer(const std::string& node);
  bool withdraw(const std::string& node);
  void change(const Booking& booking, std::int64_t times);

  std::map<std::string, Room> rooms_;
  std::set<Offer> offers_;
  Resources totalFree_;
};

}  // namespace rota
