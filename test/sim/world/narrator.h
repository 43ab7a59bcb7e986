#pragma once

#include "test/sim/world/witness.h"

namespace rota::sim {

/// "JOB[TASK]/ROLE-INDEX#ATTEMPT". Task 0 is left out.
std::string nameOf(const AttemptKey& key);

/// Writes a line for each stored event, launcher call, reply and crash.
class Narrator final : public Witness {
 public:
  enum class Detail { full, withoutForgets };

  explicit Narrator(Detail detail = Detail::full) : detail_(detail) {}

  void say(const std::string& line) { text_ += line + "\n"; }

  /// What has been said since the last call.
  std::string take() { return std::exchange(text_, {}); }

  void replied(const Reply& reply) override;
  void stored(const Event& event) override;
  void called(const SimNode& node, const Call& call) override;
  void crashed(Position lostEvents) override;
  void rewound() override { say("restored from the backup"); }

 private:
  Detail detail_;
  std::string text_;
};

}  // namespace rota::sim
