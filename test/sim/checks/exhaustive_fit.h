#pragma once

#include "test/sim/ledger.h"

namespace rota::sim {

/// Tries every way to put a gang's pods on the open nodes, without the scheduler's code.
class ExhaustiveFit {
 public:
  enum class Nodes { idle, unreserved };

  ExhaustiveFit(const Ledger& ledger, Nodes nodes);
  bool fits(const Submission& job);

 private:
  struct Left {
    const NodeInfo* node;
    Resources free;
    std::map<std::uint32_t, std::int64_t> bookedGpus{};
    std::multiset<std::uint16_t> ports{};
    std::uint32_t pods = 0;
  };

  void subtract(const Booking& booking);
  bool takePorts(Left& left, const Role& role, bool isFirst) const;
  bool take(Left& left, const Role& role) const;
  bool fitsFrom(std::size_t pod, std::size_t firstNode, const std::string& rack);

  const Ledger& ledger_;
  bool idle_;
  std::vector<Left> left_;
  const Submission* job_ = nullptr;
  std::vector<const Role*> pods_;
};

/// Empty if it has none. It is the only label that is drawn.
std::string rackOf(const NodeInfo& node);
bool isAllowedOn(const Ledger& ledger, const Submission& job, const NodeInfo& node);

/// Whether `first` comes before `second` whatever the users' shares are.
bool surelyPrecedes(const Ledger& ledger, const Ledger::Entry& first, const Ledger::Entry& second);

}  // namespace rota::sim
