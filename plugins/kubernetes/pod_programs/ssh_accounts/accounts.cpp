// Linked into the tools image's OpenSSH, which needs accounts that a job's image may lack.

#include <dlfcn.h>
#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "plugins/kubernetes/pod_programs/name_services.h"

namespace {

[[gnu::constructor]] void ignoreImageSettings() {
  rota::kube::useBuiltInNameServices();
  setenv("OPENSSL_CONF", "/dev/null", 1);
}

passwd* madeUp(const char* name, uid_t uid, gid_t gid) {
  using Text = std::array<char, 256>;
  static Text account, none{"*"}, home{"/"}, shell{"/bin/sh"};
  static passwd entry;
  std::snprintf(account.data(), account.size(), "%s", name);
  entry = {account.data(), none.data(), uid, gid, none.data(), home.data(), shell.data()};
  return &entry;
}

}  // namespace

/// A pod has one account, so any name logs in to that. Root's sshd gives up its rights to "sshd".
extern "C" passwd* getpwnam(const char* name) {
  constexpr uid_t kNobody = 65534;
  return std::strcmp(name, "sshd") == 0 ? madeUp(name, kNobody, kNobody)
                                        : madeUp(name, getuid(), getgid());
}

/// The client does not start for a uid that has no account.
extern "C" passwd* getpwuid(uid_t uid) {
  passwd* real = reinterpret_cast<passwd* (*)(uid_t)>(dlsym(RTLD_NEXT, "getpwuid"))(uid);
  return real != nullptr ? real : madeUp("rota", uid, getgid());
}
