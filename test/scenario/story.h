#pragma once

#include "test/scenario/words.h"
#include "test/sim/world/narrator.h"
#include "test/sim/world/world.h"

namespace rota::sim {

/// Plays commands in a World whose controller has just started. docs/simulator.md lists them.
class Story {
 public:
  Story();

  /// Does what the line says, lets all that follows happen, and tells of it.
  std::string play(const std::string& line);

 private:
  void act(const std::string& verb, Words& words);
  bool actAsUser(const std::string& verb, Words& words);
  bool actOnWorkers(const std::string& verb, Words& words);
  bool actAsAdmin(const std::string& verb, Words& words);
  bool actAsMachine(const std::string& verb, Words& words);
  bool actAsKubernetes(const std::string& verb, Words& words);
  bool actOnController(const std::string& verb, Words& words);
  void answer(const std::string& verb, Words& words);
  void addNode(Words& words);

  /// The running attempt that the narrator calls `name`.
  std::pair<SimNode&, AttemptKey> process(const std::string& name);

  /// The same for a pod of the engine's, which may have no process.
  AttemptKey livePodNamed(const std::string& name) const;

  World world_;
  Narrator narrator_{Narrator::Detail::withoutForgets};
  Config config_;
  std::optional<SimLog> backup_;
  std::string answer_;
};

}  // namespace rota::sim
