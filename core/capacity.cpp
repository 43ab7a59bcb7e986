#include "core/capacity.h"

#include <algorithm>

#include "core/invariant.h"

namespace rota {
namespace {

/// A node that is overbooked takes nothing from what the others have.
Resources atLeastZero(Resources resources) {
  for (std::int64_t* amount : {&resources.cpu, &resources.memory, &resources.gpu}) {
    *amount = std::max<std::int64_t>(*amount, 0);
  }
  std::erase_if(resources.custom, [](const Amount& amount) { return amount.count < 0; });
  return resources;
}

}  // namespace

void add(Resources& total, const Resources& amount, std::int64_t times) {
  total.cpu += amount.cpu * times;
  total.memory += amount.memory * times;
  total.gpu += amount.gpu * times;
  for (const auto& [name, count] : amount.custom) {
    auto entry = std::ranges::lower_bound(total.custom, name, {}, &Amount::name);
    if (entry == total.custom.end() || entry->name != name) {
      entry = total.custom.insert(entry, {name, 0});
    }
    entry->count += count * times;
    if (entry->count == 0) {
      total.custom.erase(entry);
    }
  }
}

std::int64_t timesFitting(const Resources& free, const Resources& need, std::int64_t limit) {
  const auto bound = [&limit](std::int64_t have, std::int64_t want) {
    if (want > 0) {
      limit = std::min(limit, have / want);
    }
  };
  bound(free.cpu, need.cpu);
  bound(free.memory, need.memory);
  bound(free.gpu, need.gpu);
  for (const auto& [name, count] : need.custom) {
    bound(customCount(free, name), count);
  }
  return std::max<std::int64_t>(limit, 0);
}

std::int64_t customCount(const Resources& resources, const std::string& name) {
  const auto entry = std::ranges::find(resources.custom, name, &Amount::name);
  return entry == resources.custom.end() ? 0 : entry->count;
}

const Room& Capacity::room(const std::string& node) const {
  const auto found = rooms_.find(node);
  invariant(found != rooms_.end(), "the node never joined");
  return found->second;
}

void Capacity::open(const std::string& node, const Resources& oldSize, const Resources& newSize) {
  Room& room = rooms_[node];
  withdraw(node);
  add(room.free, oldSize, -1);
  add(room.free, newSize, 1);
  offer(node);
}

void Capacity::close(const std::string& node) { withdraw(node); }

void Capacity::book(const AttemptKey& key, const Booking& booking) {
  change(booking, 1);
  invariant(rooms_[booking.node].attempts.insert(key).second, "an attempt is booked twice");
}

void Capacity::release(const AttemptKey& key, const Booking& booking) {
  change(booking, -1);
  invariant(rooms_[booking.node].attempts.erase(key) == 1, "the attempt holds no booking");
}

Capacity::Offer Capacity::offerOf(const std::string& node) const {
  const Resources free = atLeastZero(room(node).free);
  return {free.gpu, free.cpu, free.memory, node};
}

void Capacity::offer(const std::string& node) {
  offers_.insert(offerOf(node));
  add(totalFree_, atLeastZero(room(node).free), 1);
}

bool Capacity::withdraw(const std::string& node) {
  if (offers_.erase(offerOf(node)) == 0) {
    return false;
  }
  add(totalFree_, atLeastZero(room(node).free), -1);
  return true;
}

void Capacity::change(const Booking& booking, std::int64_t times) {
  const bool wasOffered = withdraw(booking.node);
  Room& room = rooms_[booking.node];
  add(room.free, booking.resources, -times);
  for (const std::uint32_t device : booking.gpus) {
    std::int64_t& booked = room.bookedGpus[device];
    booked += booking.resources.gpu / std::ssize(booking.gpus) * times;
    invariant(booked <= kWhole, "a GPU is booked twice");
    if (booked == 0) {
      room.bookedGpus.erase(device);
    }
  }
  if (wasOffered) {
    offer(booking.node);
  }
}

}  // namespace rota
