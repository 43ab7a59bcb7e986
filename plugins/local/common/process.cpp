#include "plugins/local/common/process.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "core/wording.h"

namespace rota::local {
namespace {

/// Adds what the kernel lists below `parent`. Returns whether any of it was new.
bool addListedDescendants(pid_t parent, std::map<pid_t, Process>& listed) {
  const std::size_t known = listed.size();
  for (std::vector<pid_t> unread{parent}; !unread.empty();) {
    const Path threads = concat("/proc/", unread.back(), "/task");
    unread.pop_back();
    std::error_code gone;
    for (std::filesystem::directory_iterator thread(threads, gone), end; thread != end;
         thread.increment(gone)) {
      const std::string children = readFile(thread->path() / "children").value_or("");
      for (const std::string_view word : split(children, ' ')) {
        if (const auto child = findProcess(static_cast<pid_t>(leadingNumber(word).value_or(0)))) {
          listed.insert_or_assign(child->id.pid, *child);
          unread.push_back(child->id.pid);
        }
      }
    }
  }
  return listed.size() > known;
}

/// All of `root`'s descendants, and perhaps strangers. To read every process instead would make the
/// stop of many pods cost the square of their number.
std::vector<Process> possibleDescendants(pid_t root) {
  constexpr int kMostWalks = 4;
  if (access("/proc/thread-self/children", F_OK) == 0) {
    // A walk can miss one whose parent or sibling ends meanwhile, so a second must confirm it.
    std::map<pid_t, Process> listed;
    for (int walk = 0; walk < kMostWalks; ++walk) {
      if (!addListedDescendants(root, listed) && walk > 0) {
        std::vector<Process> found;
        found.reserve(listed.size());
        for (const auto& [pid, process] : listed) {
          found.push_back(process);
        }
        return found;
      }
    }
  }
  return allProcesses();
}

}  // namespace

std::optional<Process> findProcess(pid_t pid) {
  const std::string stat = readFile(concat("/proc/", pid, "/stat")).value_or("");
  // The program's name comes second, and may hold anything.
  const std::size_t nameEnd = stat.rfind(')');
  if (nameEnd == std::string::npos) {
    return std::nullopt;
  }
  // Fields are numbered as in proc(5).
  constexpr std::size_t kState = 3, kParent = 4, kGroup = 5, kThreads = 20, kStart = 22;
  const auto fields = split(std::string_view(stat).substr(nameEnd + 1), ' ');
  if (fields.size() <= kStart - kState) {
    return std::nullopt;
  }
  const auto number = [&](std::size_t n) { return leadingNumber(fields[n - kState]).value_or(0); };
  // A process whose first thread has ended looks like a zombie while its others run.
  if ((fields[0] == "Z" || fields[0] == "X") && number(kThreads) <= 1) {
    return std::nullopt;
  }
  return Process{.id = {.pid = pid, .startTicks = static_cast<std::uint64_t>(number(kStart))},
                 .parent = static_cast<pid_t>(number(kParent)),
                 .group = static_cast<pid_t>(number(kGroup))};
}

std::vector<Process> allProcesses() {
  std::vector<Process> all;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto pid = leadingNumber(entry.path().filename().native());
    if (const auto process = pid ? findProcess(static_cast<pid_t>(*pid)) : std::nullopt) {
      all.push_back(*process);
    }
  }
  return all;
}

std::vector<Process> treesOf(const std::vector<Process>& all,
                             const std::function<bool(const Process&)>& isRoot) {
  std::vector<Process> found;
  std::multimap<pid_t, const Process*> byParent;
  for (const Process& process : all) {
    if (isRoot(process)) {
      found.push_back(process);
    } else {
      byParent.emplace(process.parent, &process);
    }
  }
  for (std::size_t i = 0; i < found.size(); ++i) {
    const ProcessId parent = found[i].id;
    for (auto [child, end] = byParent.equal_range(parent.pid); child != end; ++child) {
      // An older one is the child of an earlier holder of the pid.
      if (child->second->id.startTicks >= parent.startTicks) {
        found.push_back(*child->second);
      }
    }
  }
  return found;
}

std::vector<Process> ownDescendants() {
  const pid_t self = getpid();
  return treesOf(possibleDescendants(self),
                 [self](const Process& process) { return process.parent == self; });
}

Fd openProcess(const ProcessId& id) {
  // Opened before the check, so that the pid cannot pass to a stranger in between.
  Fd handle(static_cast<int>(syscall(SYS_pidfd_open, id.pid, 0)));
  const int error = errno;
  const auto process = findProcess(id.pid);
  if (!process || process->id != id) {
    return Fd();
  }
  if (!handle) {
    errno = error;
    throwErrno(concat("follow process ", id.pid));
  }
  return handle;
}

void sendSignal(const Fd& process, int signal) {
  syscall(SYS_pidfd_send_signal, process.get(), signal, nullptr, 0);
}

void queueSignal(const Fd& process, int signal, int value, int addressee) {
  siginfo_t info{};
  info.si_signo = signal;
  info.si_errno = addressee;
  info.si_code = SI_QUEUE;
  info.si_int = value;
  syscall(SYS_pidfd_send_signal, process.get(), signal, &info, 0);
}

void killProcess(const ProcessId& id) {
  if (const Fd process = openProcess(id)) {
    sendSignal(process, SIGKILL);
  }
}

void tagThisProcess(std::uint64_t tag) {
  rlimit limit{};
  getrlimit(RLIMIT_LOCKS, &limit);
  limit.rlim_cur = tag;
  setrlimit(RLIMIT_LOCKS, &limit);
}

std::optional<std::uint64_t> tagOf(pid_t pid) {
  // Unlike prlimit(2), this needs no capability for another account's process.
  constexpr std::string_view kLabel = "Max file locks";
  const std::string limits = readFile(concat("/proc/", pid, "/limits")).value_or("");
  const std::size_t at = limits.find(kLabel);
  if (at == std::string::npos) {
    return std::nullopt;
  }
  return leadingNumber(std::string_view(limits).substr(at + kLabel.size()));
}

}  // namespace rota::local
