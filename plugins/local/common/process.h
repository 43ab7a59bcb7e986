#pragma once

#include <functional>

#include "plugins/local/common/posix.h"
#include "plugins/local/schema/shim.h"

namespace rota::local {

struct Process {
  ProcessId id;
  pid_t parent;
  pid_t group;
};

/// Nothing if there is no such process, or it has ended and only waits to be reaped.
std::optional<Process> findProcess(pid_t pid);

/// Reads all of /proc.
std::vector<Process> allProcesses();

/// Those of `all` that `isRoot` picks, with their descendants.
std::vector<Process> treesOf(const std::vector<Process>& all,
                             const std::function<bool(const Process&)>& isRoot);

std::vector<Process> ownDescendants();

/// A pidfd for exactly this process; none if it has ended, whoever has its pid now.
Fd openProcess(const ProcessId& id);

void sendSignal(const Fd& process, int signal);

/// As sigqueue(3). The receiver finds `addressee` in `si_errno`.
void queueSignal(const Fd& process, int signal, int value, int addressee);

/// Kills exactly this process, if it still runs.
void killProcess(const ProcessId& id);

/// A tag marks a process tree where there is no cgroup. It is kept as the soft RLIMIT_LOCKS, which
/// Linux no longer enforces and which survives fork, setsid, setuid and a cleared environment.
void tagThisProcess(std::uint64_t tag);
std::optional<std::uint64_t> tagOf(pid_t pid);

}  // namespace rota::local
