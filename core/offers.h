#pragma once

#include <set>
#include <tuple>

#include "core/resources.h"

namespace rota {

/// Nodes in order of an amount that each offers: by GPUs, CPUs and memory, then by name.
class Offers {
 public:
  using Offer = std::tuple<std::int64_t, std::int64_t, std::int64_t, std::string>;

  /// A node that is overbooked offers nothing, and takes nothing from what the others have.
  static Offer offerOf(const std::string& node, const Resources& amount);

  /// `sign` is 1 to enter the node, and -1 to take it out.
  void change(const std::string& node, const Resources& amount, int sign);

  bool empty() const { return offers_.empty(); }
  std::size_t size() const { return offers_.size(); }
  const Resources& total() const { return total_; }
  std::int64_t mostGpus() const { return empty() ? 0 : std::get<0>(*offers_.rbegin()); }

  /// The next node, upward or downward, with the GPUs, CPUs and memory of `need`. Null at the end.
  const std::string* above(const std::optional<Offer>& offer, const Resources& need) const;
  const std::string* below(const std::optional<Offer>& offer, const Resources& need) const;

  bool operator==(const Offers&) const = default;

 private:
  std::set<Offer> offers_;
  Resources total_;
};

}  // namespace rota
