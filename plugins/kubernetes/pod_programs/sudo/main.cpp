// The sudo of a pod that has leave for it. It is setuid root, and asks nothing: the pod has one
// user.

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <tuple>
#include <vector>

#include "plugins/kubernetes/pod_programs/name_services.h"

namespace {

[[noreturn]] void refuse(const std::string& problem) {
  std::fprintf(stderr, "sudo: %s\n", problem.c_str());
  std::exit(1);
}

struct Account {
  std::string name = "root";
  uid_t uid = 0;
  gid_t gid = 0;
  std::string home = "/root";
};

Account accountNamed(const std::string& name) {
  if (const passwd* entry = getpwnam(name.c_str())) {
    return {entry->pw_name, entry->pw_uid, entry->pw_gid, entry->pw_dir};
  }
  if (name != "root") {
    refuse("unknown user " + name);
  }
  return {};
}

void become(const Account& account) {
  if (const passwd* caller = getpwuid(getuid())) {
    setenv("SUDO_USER", caller->pw_name, 1);
  }
  setenv("SUDO_UID", std::to_string(getuid()).c_str(), 1);
  setenv("SUDO_GID", std::to_string(getgid()).c_str(), 1);
  if (initgroups(account.name.c_str(), account.gid) != 0 || setgid(account.gid) != 0 ||
      setuid(account.uid) != 0) {
    refuse("cannot become " + account.name + ": " + std::strerror(errno) +
           "; the pod may lack SETUID and SETGID, or its node ignore setuid programs");
  }
  setenv("HOME", account.home.c_str(), 1);
  setenv("USER", account.name.c_str(), 1);
  setenv("LOGNAME", account.name.c_str(), 1);
  const char* path = std::getenv("PATH");
  const std::string rootPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
  setenv("PATH", (path != nullptr ? path + (":" + rootPath) : rootPath).c_str(), 1);
}

}  // namespace

int main(int argc, char** argv) {
  rota::kube::useBuiltInNameServices();
  constexpr const char* kUsage = "usage: sudo [-EHikKnsSv] [-u USER] [NAME=VALUE...] COMMAND...";
  std::string user = "root";
  int shell = 0;
  bool onlyAsks = false;
  for (int flag = 0; (flag = getopt(argc, argv, "+EHikKnsSvu:")) != -1;) {
    if (flag == '?') {
      refuse(kUsage);
    }
    user = flag == 'u' ? optarg : user;
    shell = flag == 'i' || flag == 's' ? flag : shell;
    onlyAsks = onlyAsks || std::strchr("kKv", flag) != nullptr;
  }
  const Account account = accountNamed(user);
  become(account);
  char** first = argv + optind;
  for (; *first != nullptr && (*first)[std::strcspn(*first, "=/")] == '='; ++first) {
    putenv(*first);
  }

  std::vector<const char*> command;
  if (shell != 0) {
    command.push_back(access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh");
    if (shell == 'i') {
      std::ignore = chdir(account.home.c_str());
      command.push_back("-l");
    }
    if (*first != nullptr) {
      command.insert(command.end(), {"-c", "\"$@\"", "sudo"});
    }
  }
  command.insert(command.end(), first, argv + argc);
  if (command.empty() && onlyAsks) {
    return 0;
  }
  if (command.empty()) {
    refuse(kUsage);
  }
  command.push_back(nullptr);
  execvp(command[0], const_cast<char**>(command.data()));
  refuse(command[0] + std::string(": ") +
         (errno == ENOENT ? "command not found" : std::strerror(errno)));
}
