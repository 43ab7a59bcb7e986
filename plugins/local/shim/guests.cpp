#include "plugins/local/shim/guests.h"

#include <algorithm>

namespace rota::local {

Program Guests::start(Program::Command command) {
  Program program(pod_, std::move(command));
  pids_.insert(program.pid());
  return program;
}

std::vector<Process> Guests::treesIn(const std::vector<Process>& processes) const {
  // The group has those that a guest's children have orphaned.
  return treesOf(processes, [this](const Process& process) {
    return pids_.contains(process.id.pid) || pids_.contains(process.group);
  });
}

void Guests::killAll() const {
  if (pids_.empty()) {
    return;
  }
  for (const Process& process : treesIn(ownDescendants())) {
    killProcess(process.id);
  }
}

std::vector<Process> Guests::without(std::vector<Process> processes) const {
  const std::vector<Process> guests = treesIn(processes);
  std::erase_if(processes, [&guests](const Process& process) {
    return std::ranges::count(guests, process.id, &Process::id) > 0;
  });
  return processes;
}

}  // namespace rota::local
