#pragma once

#include "rpc/client.h"
#include "tools/common/command_line.h"

namespace rota {

struct OutputSelection {
  JobId job = 0;
  std::optional<TaskId> task{};
  std::string pod{};  ///< ROLE-INDEX, or a role for all its pods.
  std::optional<std::uint32_t> attempt{};
  bool follow = false;  ///< Until nothing that is selected can write any more.
  bool json = false;
  bool allPods = false;  ///< Also where one pod decides the outcome, and is otherwise shown alone.
};

Flag allPodsFlag(bool& allPods);

/// Prints a job's output, each pod's attempts in order. Attempts are learnt from the job's events
/// and read by offset, so a restart of the controller leaves no gap and no repeat.
///
/// Returns false if some could not be read, which it says on stderr.
bool printOutput(Client& client, const OutputSelection& selection);

}  // namespace rota
