#include "plugins/kubernetes/pod_programs/command.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <thread>

#include "core/schema/records.h"
#include "core/spec.h"
#include "core/wording.h"
#include "plugins/kubernetes/pod_programs/pod.h"
#include "plugins/kubernetes/pod_programs/server.h"
#include "plugins/local/common/process.h"
#include "plugins/local/endpoints/child.h"
#include "plugins/local/shim/waiting.h"
#include "plugins/local/storage/copy.h"

namespace rota::kube {
namespace {

constexpr int kNotRunnable = 126;
constexpr int kNoSuchProgram = 127;
constexpr int kSignalBase = 128;

/// Unlike its namespaces, this can be read of another uid's process.
std::string firstMountOf(pid_t pid) {
  std::ifstream mounts(concat("/proc/", pid, "/mountinfo"));
  std::string line;
  std::getline(mounts, line);
  return line;
}

std::vector<local::Process> processesOfContainer() {
  std::vector<local::Process> all = local::allProcesses();
  std::erase_if(all, [own = firstMountOf(getpid())](const local::Process& process) {
    return firstMountOf(process.id.pid) != own;
  });
  return all;
}

/// Also what runs under sudo.
void signalEach(const std::vector<local::Process>& processes, int signal) {
  std::vector<std::string> ofOthers;
  for (const local::Process& process : processes) {
    if (process.id.pid != getpid() && kill(process.id.pid, signal) != 0 && errno == EPERM) {
      ofOthers.push_back(concat(process.id.pid));
    }
  }
  if (!ofOthers.empty() && std::filesystem::exists(kSudoProgram)) {
    local::Child({.command = {kSudoProgram, "/bin/sh", "-c",
                              concat("kill -", signal, " ", joined(ofOthers, " "))},
                  .env = {}})
        .wait();
  }
}

/// The container's first process, with its group and descendants: no login, and no `rota exec`.
std::vector<local::Process> processesOfCommand() {
  const std::vector<local::Process> all = processesOfContainer();
  const pid_t first = std::ranges::min(all, {}, [](const local::Process& process) {
                        return std::pair(process.id.startTicks, process.id.pid);
                      }).id.pid;
  return local::treesOf(all, [first](const local::Process& process) {
    return process.id.pid == first || process.group == first;
  });
}

void startTimeWarning() {
  const Launch& launch = launchOfPod();
  if (!launch.timeWarning || launch.timeLimit <= launch.timeWarning->before) {
    return;
  }
  detach([&launch] {
    const int signal = local::signalNamed(launch.timeWarning->signal);
    std::this_thread::sleep_for(
        std::chrono::microseconds(*launch.timeLimit - launch.timeWarning->before));
    if (launch.stageIn.empty() || std::filesystem::exists(stagedFile())) {
      leaveReport(kWarnedMark, concat(kSignalBase + signal));
      signalEach(processesOfCommand(), signal);
    }
  });
}

void startEndpoints() {
  if (launchOfPod().access && !launchOfPod().access->endpoints.empty()) {
    startServer();
  }
}

void addAccountWithSudo() {
  if (getuid() == 0 || !std::filesystem::exists(kSudoProgram) ||
      std::filesystem::exists(runFile("passwd"))) {
    return;
  }
  local::Child sudo({.command = {kSudoProgram, kPodProgram, "account", concat(getuid()),
                                 concat(getgid()), "/etc"},
                     .env = {},
                     .errors = STDERR_FILENO});
  sudo.wait();
  if (!sudo.succeeded()) {
    throw std::runtime_error("cannot add the owner's account: sudo " + sudo.ending());
  }
}

/// With the tools' rclone, and their certificates unless the pod names its own.
void copyEach(const std::vector<Copy>& copies) {
  Launch launch{.directory = std::filesystem::current_path(), .secrets = launchOfPod().secrets};
  local::Environment env = local::podEnvironment();
  env.emplace("SSL_CERT_FILE", concat(kToolsFolder, "/certificates.pem"));
  for (const auto& [name, value] : env) {
    launch.env.push_back({name, value});
  }
  setenv("PATH", toolNamed("rclone").parent_path().c_str(), 1);
  const Fd turns = local::openFile(runFile("copies.lock"), O_RDWR | O_CREAT);
  for (const Copy& copy : copies) {
    try {
      local::runCopy(launch, copy, Path(kPodFolder) / "tmp/rclone", turns);
    } catch (const std::exception& error) {
      throw std::runtime_error(
          concat("cannot copy \"", copy.from, "\" to \"", copy.to, "\": ", error.what()));
    }
  }
  setenv("PATH", env.at("PATH").c_str(), 1);
}

[[noreturn]] void becomeCommand(char** command) {
  local::unblockSignals();
  execvp(command[0], command);
  const int error = errno;
  leaveReport(kStartFailedMark,
              concat("cannot run \"", command[0], "\": ", local::describeErrno(error)));
  _exit(error == ENOENT ? kNoSuchProgram : kNotRunnable);
}

/// Waits for any signal. The kubelet's has no sender, unless the pod shares the host's pids.
bool awaitStop(const timespec* patience = nullptr) {
  sigset_t all;
  sigfillset(&all);
  siginfo_t told{};
  const int signal = sigtimedwait(&all, &told, patience);
  return signal > 0 && told.si_code == SI_USER &&
         (told.si_pid == 0 || (signal == SIGTERM && getppid() != 0));
}

struct Ending {
  int code = 0;
  bool wasStopped = false;
};

/// Keeps the job's grace, since the pod's is longer, for the copies.
Ending awaitCommand(pid_t child) {
  constexpr timespec kTick{.tv_sec = 0, .tv_nsec = 100'000'000};
  const StopPolicy& stop = launchOfPod().stop;
  local::Instant killAt = local::kNever;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (killAt != local::kNever) {
      awaitStop(&kTick);
    } else if (awaitStop()) {
      signalEach(processesOfContainer(), local::signalNamed(stop.signal));
      killAt = local::instantIn(stop.grace);
    }
    if (local::isDue(killAt)) {
      signalEach(processesOfContainer(), SIGKILL);
    }
  }
  return {WIFSIGNALED(status) ? kSignalBase + WTERMSIG(status) : WEXITSTATUS(status),
          killAt != local::kNever};
}

/// Empty before a stop, and for one that is not Rota's.
std::string reasonOfStop() {
  std::string reason;
  std::ifstream(kStopFile) >> reason;
  return reason;
}

void endCopiesAfterStop() {
  std::thread([] {
    while (!awaitStop()) {
    }
    if (reasonOfStop() != nameOf(Reason::peersFinished)) {
      std::this_thread::sleep_for(std::chrono::microseconds(launchOfPod().stop.grace));
      _exit(kSignalBase + SIGKILL);
    }
  }).detach();
}

/// A pod that is stopped because its gang has succeeded copies what it has, and any other nothing.
void stageOutAfter(const Ending& ending) {
  std::vector<Copy> copies = launchOfPod().stageOut;
  if (!ending.wasStopped) {
    endCopiesAfterStop();
  } else if (const std::string reason = reasonOfStop(); reason.empty()) {
    throw std::runtime_error("its stageOut was left out, as it was stopped without a reason");
  } else {
    std::erase_if(copies, [&reason](const Copy& copy) {
      return reason != nameOf(Reason::peersFinished) ||
             (!secretIn(copy.from) && access(copy.from.c_str(), F_OK) != 0);
    });
  }
  copyEach(copies);
}

int runAndCopy(char** command) {
  blockAllSignals();
  const pid_t child = fork();
  if (child < 0) {
    local::throwErrno("fork");
  }
  if (child == 0) {
    becomeCommand(command);
  }
  const Ending ending = awaitCommand(child);
  // It stands if this process is killed.
  leaveReport(kDataLostMark, "its stageOut was cut short");
  try {
    stageOutAfter(ending);
    leaveReport(kDataLostMark, "");
    return ending.code;
  } catch (const std::exception& error) {
    leaveReport(kDataLostMark, error.what());
    return ending.code == 0 ? 1 : ending.code;
  }
}

}  // namespace

void startBesideCommand() {
  completeEnvironment();
  startTimeWarning();
  startEndpoints();
}

int runCommand(char** command) {
  try {
    addAccountWithSudo();
    completeEnvironment();
    startTimeWarning();
    if (!launchOfPod().stageIn.empty()) {
      copyEach(launchOfPod().stageIn);
      local::publishFile(stagedFile(), "", geteuid());
    }
    startEndpoints();
    if (launchOfPod().stageOut.empty()) {
      becomeCommand(command);
    }
    return runAndCopy(command);
  } catch (const std::exception& error) {
    leaveReport(kStartFailedMark, error.what());
    return kNotRunnable;
  }
}

}  // namespace rota::kube
