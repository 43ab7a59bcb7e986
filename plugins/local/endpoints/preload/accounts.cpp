// Preloaded into a pod's sshd, which has no setting for what it reads of an account. The owner may
// have a locked password, no shell and no home, and its jobs run all the same; so must their
// logins.

#include <dlfcn.h>
#include <grp.h>
#include <pwd.h>
#include <shadow.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "plugins/local/endpoints/login.h"

namespace {

template <typename Entry>
Entry* lookUp(const char* function, const char* name) {
  return reinterpret_cast<Entry* (*)(const char*)>(dlsym(RTLD_NEXT, function))(name);
}

using Text = std::array<char, 256>;

}  // namespace

/// The owner gets rota-endpoints as its shell, and the pod's directory as its home.
extern "C" passwd* getpwnam(const char* name) {
  static Text account, shell, home, none{"*"};
  static passwd entry;
  auto* real = lookUp<passwd>("getpwnam", name);
  std::snprintf(account.data(), account.size(), "%u", getuid());
  if (real != nullptr ? real->pw_uid != getuid() : std::strcmp(name, account.data()) != 0) {
    return std::strcmp(name, "sshd") == 0 ? real : nullptr;  // Root's sshd separates privileges.
  }
  const char* pod = std::getenv(rota::local::kLoginVariable);
  std::snprintf(account.data(), account.size(), "%s", name);
  std::snprintf(shell.data(), shell.size(), "%s/exe", pod);
  std::snprintf(home.data(), home.size(), "%s/cwd", pod);
  entry = {account.data(), none.data(), getuid(), getgid(), none.data(), home.data(), shell.data()};
  return &entry;
}

extern "C" spwd* getspnam(const char* /*name*/) { return nullptr; }

/// sshd ends a login if it cannot give its terminal to this group, as in a user namespace.
extern "C" group* getgrnam(const char* name) {
  return std::strcmp(name, "tty") == 0 ? nullptr : lookUp<group>("getgrnam", name);
}
