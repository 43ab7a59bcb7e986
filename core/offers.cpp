#include "core/offers.h"

#include <algorithm>

namespace rota {

Offers::Offer Offers::offerOf(const std::string& node, const Resources& amount) {
  const auto some = [](std::int64_t count) { return std::max<std::int64_t>(count, 0); };
  return {some(amount.gpu), some(amount.cpu), some(amount.memory), node};
}

void Offers::change(const std::string& node, const Resources& amount, int sign) {
  if (sign > 0) {
    offers_.insert(offerOf(node, amount));
  } else {
    offers_.erase(offerOf(node, amount));
  }
  add(total_, atLeastZero(amount), sign);
}

const std::string* Offers::above(const std::optional<Offer>& offer, const Resources& need) const {
  auto next = offer ? offers_.upper_bound(*offer) : offers_.begin();
  while (next != offers_.end()) {
    const auto& [gpu, cpu, memory, node] = *next;
    if (gpu < need.gpu) {
      next = offers_.lower_bound({need.gpu, need.cpu, need.memory, ""});
    } else if (cpu < need.cpu || memory < need.memory) {
      next = offers_.lower_bound({gpu, std::max(cpu, need.cpu), need.memory, ""});
    } else {
      return &node;
    }
  }
  return nullptr;
}

const std::string* Offers::below(const std::optional<Offer>& offer, const Resources& need) const {
  auto end = offer ? offers_.lower_bound(*offer) : offers_.end();
  while (end != offers_.begin()) {
    const auto& [gpu, cpu, memory, node] = *std::prev(end);
    if (gpu < need.gpu) {
      break;
    }
    if (cpu >= need.cpu && memory >= need.memory) {
      return &node;
    }
    end = offers_.lower_bound({gpu, cpu < need.cpu ? 0 : cpu, 0, ""});
  }
  return nullptr;
}

}  // namespace rota
