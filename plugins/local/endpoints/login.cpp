#include "plugins/local/endpoints/login.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugins/local/endpoints/child.h"

namespace rota::local {
namespace {

/// Debian lists no nologin there, but other systems do.
bool isLoginShell(const Path& path) {
  while (const char* listed = getusershell()) {
    if (path == listed) {
      return path.filename() != "nologin" && access(listed, X_OK) == 0;
    }
  }
  return false;
}

std::string readOfPod(const Path& path) {
  const std::optional<std::string> text = readFile(path);
  if (!text) {
    throwErrno("read", path);
  }
  return *text;
}

void takeUmask(const Path& pod) {
  constexpr std::string_view kField = "\nUmask:";
  const std::string status = readOfPod(pod / "status");
  if (const std::size_t at = status.find(kField); at != std::string::npos) {
    umask(std::stoul(status.substr(at + kField.size()), nullptr, 8));
  }
}

}  // namespace

void becomeLogin(const char* pod, char** arguments) {
  takeUmask(pod);
  const std::string block = readOfPod(Path(pod) / "environ");
  Environment env = environmentOf(split(block, '\0'));
  for (const char* name : {"SSH_CONNECTION", "SSH_CLIENT", "SSH_TTY", "SSH_AUTH_SOCK", "TERM"}) {
    if (const char* value = std::getenv(name)) {
      env[name] = value;
    }
  }
  Path shell = "/bin/sh";
  if (const passwd* account = getpwuid(getuid())) {
    env.insert(
        {{"HOME", account->pw_dir}, {"USER", account->pw_name}, {"LOGNAME", account->pw_name}});
    if (isLoginShell(account->pw_shell)) {
      shell = account->pw_shell;
    }
  }
  env.emplace("SHELL", shell);

  // It is no login shell, since /etc/profile would replace the pod's PATH.
  std::vector<std::string> command{shell};
  if (*arguments != nullptr && shell.filename() == "bash") {
    command.emplace_back("--norc");  // Under sshd, bash reads ~/.bashrc even for a command.
  }
  for (; *arguments != nullptr; ++arguments) {
    command.emplace_back(*arguments);
  }
  std::vector<std::string> variables = variablesOf(env);
  execve(shell.c_str(), pointersTo(command).data(), pointersTo(variables).data());
  throwErrno("run", shell);
}

}  // namespace rota::local
