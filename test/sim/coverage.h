#pragma once

#include "test/sim/world/witness.h"

namespace rota::sim {

/// Counts what runs have met, so that a test can tell when the draws no longer reach something.
class Coverage final : public Witness {
 public:
  Coverage();

  void expect(const std::string& what) { counts_.try_emplace(what, 0); }
  void count(const std::string& what) { ++counts_[what]; }

  /// What was expected and never met.
  std::vector<std::string> missed() const;

  void replied(const Reply& reply) override;
  void stored(const Event& event) override;
  void called(const SimNode& node, const Call& call) override;
  void exited(const AttemptKey& key, const Exit& exit) override;

 private:
  std::map<std::string, std::uint64_t> counts_;
};

}  // namespace rota::sim
