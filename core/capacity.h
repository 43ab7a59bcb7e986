#pragma once

#include <functional>

#include "core/offers.h"
#include "core/schema/launch.h"

namespace rota {

/// What is left of one node. It is negative where more is booked or reserved than the node has.
struct Space {
  /// `times` may be negative.
  void take(const Booking& booking, std::int64_t times = 1);
  void takeGpu(std::uint32_t device, std::int64_t thousandths);
  void takePort(std::uint16_t number, std::int64_t times);
  std::int64_t bookedOf(std::uint32_t device) const;

  Resources free{};
  std::map<std::uint32_t, std::int64_t> bookedGpus{};  // By device number, without the idle ones.
  std::int64_t pods = 0;
  std::map<std::uint16_t, std::int64_t> ports{};  // 0 stands for any that are yet to be chosen.
  std::int64_t portCount = 0;
  bool operator==(const Space&) const = default;
};

/// How long an attempt may keep its booking.
struct Tenure {
  Micros endsBy = kNever;  // On the log clock.
  bool preemptible = false;
  Micros since = 0;
};

/// A pod of a reservation, by its rank.
using ReservedPod = std::pair<ReservationId, std::uint32_t>;

struct Room : Space {
  /// By when its attempts have ended, other than the preemptible ones.
  Micros idleBy() const { return ends.empty() ? 0 : *ends.rbegin(); }

  Resources size{};
  bool open = false;  // It takes new work.
  std::set<AttemptKey> attempts{};
  std::multiset<Micros> ends{};
  std::multiset<Micros> gpuStarts{};  // Of those attempts that hold GPUs.
  Resources borrowed{};               // By preemptible attempts.
  std::set<ReservedPod> reservedPods{};
  Resources reserved{};
  bool operator==(const Room&) const = default;
};

/// The node after `after`, or the first, in some order. It may skip nodes that cannot hold `need`.
using NodeOrder =
    std::function<const std::string*(const Resources& need, const std::string* after)>;

/// What each node has left, with the open nodes in the orders that the scheduler needs.
class Capacity {
 public:
  const Room& room(const std::string& node) const;

  // Of the open nodes.
  const Offers& sizes() const { return sizes_; }
  const Offers& free() const { return free_; }
  const Offers& freeIfPreempted() const { return freeIfPreempted_; }
  const Resources& totalFree() const { return free_.total(); }
  const Resources& totalUnreserved() const { return totalUnreserved_; }
  bool lendsAny() const { return freeIfPreempted_.total() != free_.total(); }

  NodeOrder fullestFirst() const;
  NodeOrder emptiestFirst() const;
  NodeOrder fullestFirstIfPreempted() const;

  /// By their attempts' time limits. Without those, by how long a GPU there has been held, since
  /// what has run long tends to go on. Then the emptiest first.
  NodeOrder soonestIdleFirst() const;

  void setNode(const std::string& node, const Resources& size, bool open);

  /// `sign` is 1 to book or reserve, and -1 to release.
  void book(const AttemptKey& key, const Booking& booking, const Tenure& tenure, int sign);
  void reserve(const ReservedPod& pod, const Booking& booking, int sign);

  bool operator==(const Capacity&) const = default;

 private:
  using Idleness = std::tuple<Micros, Micros, std::int64_t, std::int64_t, std::string>;

  static Idleness idlenessOf(const std::string& node, const Room& room);
  void list(const std::string& node, const Room& room, int sign);

  std::map<std::string, Room> rooms_;
  Offers sizes_;
  Offers free_;
  Offers freeIfPreempted_;
  std::set<Idleness> byIdleness_;
  Resources totalUnreserved_;
};

}  // namespace rota
