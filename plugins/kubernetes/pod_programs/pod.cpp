#include "plugins/kubernetes/pod_programs/pod.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "core/wording.h"
#include "plugins/local/common/access_files.h"
#include "plugins/local/storage/tool.h"

namespace rota::kube {

const Launch& launchOfPod() {
  static const Launch kLaunch = [] {
    std::ifstream file(kLaunchFile, std::ios::binary);
    return file ? Launch::unpack(std::string(std::istreambuf_iterator<char>(file), {})) : Launch();
  }();
  return kLaunch;
}

void writeAccessFiles(const PodAccess& access) {
  const std::string& owner = launchOfPod().owner;
  for (PodFile& file :
       local::accessFiles(access, kRunFolder, owner.empty() ? "rota" : owner, toolNamed("ssh"))) {
    if (file.name == "ssh/config") {
      // A peer's name comes some time after its pod, and ssh would ask only once.
      file.content += concat("Match exec \"", kPodProgram, " resolve %h\"\n");
    } else if (file.executable) {
      // The image's libraries may need another libc than the tools'.
      file.content.insert(file.content.find('\n') + 1, "unset LD_PRELOAD\n");
    }
    const Path path = Path(kRunFolder) / file.name;
    local::makeDirectory(path.parent_path(), 0755);
    if (!local::publishFile(path, file.content, geteuid(), file.executable ? 0700 : 0600)) {
      local::throwErrno("write", path);
    }
  }
}

void completeEnvironment() {
  const char* given = std::getenv("PATH");
  const std::string path = given != nullptr ? given : "/usr/local/bin:/usr/bin:/bin";
  const std::string own = concat(kPodFolder, "/bin:", kRunFolder, "/bin:");
  setenv("PATH", (path.starts_with(own) ? path : own + path).c_str(), 1);
  // The container's runtime gives / to a uid that has no account yet.
  const char* home = std::getenv("HOME");
  const passwd* account = getpwuid(getuid());
  if (account != nullptr && (home == nullptr || std::string_view(home) == "/")) {
    setenv("HOME", account->pw_dir, 1);
  }
}

void leaveReport(const char* mark, const std::string& text) {
  constexpr std::size_t kLongest = 1000;
  local::writeAll(local::openFile(kTerminationLog, O_WRONLY | O_APPEND),
                  concat("\n", mark, local::onOneLine(text.substr(0, kLongest)), "\n"));
}

void detach(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child < 0) {
    local::throwErrno("fork");
  }
  if (child > 0) {
    waitpid(child, nullptr, 0);
    return;
  }
  blockAllSignals();
  setsid();
  const Fd null = local::openFile("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    dup2(null.get(), stream);
  }
  if (fork() == 0) {
    [&work]() noexcept { work(); }();
  }
  _exit(0);
}

void blockAllSignals() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
}

}  // namespace rota::kube
