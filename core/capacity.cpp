#include "core/capacity.h"

#include "core/invariant.h"

namespace rota {
namespace {

Resources unborrowed(const Room& room) { return sumOf(room.free, room.borrowed, 1); }
Resources unreserved(const Room& room) { return atLeastZero(sumOf(room.free, room.reserved, -1)); }

/// Says whether the set changed.
template <typename Set>
bool enter(Set& set, const typename Set::value_type& value, int sign) {
  const std::size_t before = set.size();
  if (sign > 0) {
    set.insert(value);
  } else if (const auto found = set.find(value); found != set.end()) {
    set.erase(found);
  }
  return set.size() != before;
}

}  // namespace

void Space::take(const Booking& booking, std::int64_t times) {
  add(free, booking.resources, -times);
  pods += times;
  for (const std::uint32_t device : booking.gpus) {
    takeGpu(device, booking.resources.gpu / std::ssize(booking.gpus) * times);
  }
  for (const BookedPort& port : booking.ports) {
    if (!port.own) {
      takePort(port.number, times);
    }
  }
}

void Space::takePort(std::uint16_t number, std::int64_t times) {
  portCount += times;
  std::int64_t& booked = ports[number];
  booked += times;
  if (booked == 0) {
    ports.erase(number);
  }
}

void Space::takeGpu(std::uint32_t device, std::int64_t thousandths) {
  std::int64_t& booked = bookedGpus[device];
  booked += thousandths;
  if (booked == 0) {
    bookedGpus.erase(device);
  }
}

std::int64_t Space::bookedOf(std::uint32_t device) const {
  const auto found = bookedGpus.find(device);
  return found == bookedGpus.end() ? 0 : found->second;
}

const Room& Capacity::room(const std::string& node) const {
  const auto found = rooms_.find(node);
  invariant(found != rooms_.end(), "the node never joined");
  return found->second;
}

NodeOrder Capacity::fullestFirst() const {
  return [this](const Resources& need, const std::string* after) {
    return after == nullptr ? free_.above({}, need)
                            : free_.above(Offers::offerOf(*after, room(*after).free), need);
  };
}

NodeOrder Capacity::emptiestFirst() const {
  return [this](const Resources& need, const std::string* after) {
    return after == nullptr ? free_.below({}, need)
                            : free_.below(Offers::offerOf(*after, room(*after).free), need);
  };
}

NodeOrder Capacity::fullestFirstIfPreempted() const {
  return [this](const Resources& need, const std::string* after) {
    return after == nullptr
               ? freeIfPreempted_.above({}, need)
               : freeIfPreempted_.above(Offers::offerOf(*after, unborrowed(room(*after))), need);
  };
}

NodeOrder Capacity::soonestIdleFirst() const {
  return [this](const Resources& /*need*/, const std::string* after) {
    const auto next = after == nullptr ? byIdleness_.begin()
                                       : byIdleness_.upper_bound(idlenessOf(*after, room(*after)));
    return next == byIdleness_.end() ? nullptr : &std::get<std::string>(*next);
  };
}

void Capacity::setNode(const std::string& node, const Resources& size, bool open) {
  Room& room = rooms_[node];
  list(node, room, -1);
  if (room.open) {
    sizes_.change(node, room.size, -1);
  }
  add(room.free, room.size, -1);
  add(room.free, size, 1);
  room.size = size;
  room.open = open;
  if (open) {
    sizes_.change(node, size, 1);
  }
  list(node, room, 1);
}

void Capacity::book(const AttemptKey& key, const Booking& booking, const Tenure& tenure, int sign) {
  Room& room = rooms_[booking.node];
  list(booking.node, room, -1);
  room.take(booking, sign);
  for (const std::uint32_t device : booking.gpus) {
    invariant(room.bookedOf(device) <= kWhole, "a GPU is booked twice");
  }
  invariant(enter(room.attempts, key, sign), "an attempt is booked or released twice");
  if (tenure.preemptible) {
    add(room.borrowed, booking.resources, sign);
  } else {
    enter(room.ends, tenure.endsBy, sign);
    if (booking.resources.gpu > 0) {
      enter(room.gpuStarts, tenure.since, sign);
    }
  }
  list(booking.node, room, 1);
}

void Capacity::reserve(const ReservedPod& pod, const Booking& booking, int sign) {
  Room& room = rooms_[booking.node];
  add(totalUnreserved_, unreserved(room), room.open ? -1 : 0);
  enter(room.reservedPods, pod, sign);
  add(room.reserved, booking.resources, sign);
  add(totalUnreserved_, unreserved(room), room.open ? 1 : 0);
}

Capacity::Idleness Capacity::idlenessOf(const std::string& node, const Room& room) {
  const Micros heldSince = room.gpuStarts.empty() ? kNever : *room.gpuStarts.begin();
  return {room.idleBy(), -heldSince, -room.free.gpu - room.borrowed.gpu,
          -room.free.cpu - room.borrowed.cpu, node};
}

void Capacity::list(const std::string& node, const Room& room, int sign) {
  if (room.open) {
    free_.change(node, room.free, sign);
    freeIfPreempted_.change(node, unborrowed(room), sign);
    enter(byIdleness_, idlenessOf(node, room), sign);
    add(totalUnreserved_, unreserved(room), sign);
  }
}

}  // namespace rota
