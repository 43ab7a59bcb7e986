#include "core/resources.h"

#include <algorithm>

namespace rota {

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

Resources sumOf(Resources total, const Resources& amount, std::int64_t times) {
  add(total, amount, times);
  return total;
}

Resources atLeastZero(Resources resources) {
  for (std::int64_t* amount : {&resources.cpu, &resources.memory, &resources.gpu}) {
    *amount = std::max<std::int64_t>(*amount, 0);
  }
  std::erase_if(resources.custom, [](const Amount& amount) { return amount.count < 0; });
  return resources;
}

void lowerTo(Resources& least, const Resources& other) {
  least.cpu = std::min(least.cpu, other.cpu);
  least.memory = std::min(least.memory, other.memory);
  least.gpu = std::min(least.gpu, other.gpu);
  for (Amount& amount : least.custom) {
    amount.count = std::min(amount.count, customCount(other, amount.name));
  }
}

void raiseTo(Resources& most, const Resources& other) {
  add(most, atLeastZero(sumOf(other, most, -1)), 1);
}

Resources withinQuota(Resources amounts, const Quota& quota, const Resources& used) {
  const auto cut = [](std::int64_t& amount, std::optional<std::int64_t> limit, std::int64_t taken) {
    if (limit) {
      amount = std::min(amount, std::max<std::int64_t>(*limit - taken, 0));
    }
  };
  cut(amounts.cpu, quota.cpu, used.cpu);
  cut(amounts.memory, quota.memory, used.memory);
  cut(amounts.gpu, quota.gpu, used.gpu);
  for (auto& [name, count] : amounts.custom) {
    const auto limit = std::ranges::find(quota.custom, name, &Amount::name);
    if (limit != quota.custom.end()) {
      cut(count, limit->count, customCount(used, name));
    }
  }
  return amounts;
}

}  // namespace rota
