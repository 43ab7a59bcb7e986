#include "plugins/local/shim/account.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <limits>

#include "core/wording.h"
#include "plugins/local/common/posix.h"

namespace rota::local {

Account::Account(const std::string& name) {
  const passwd* entry = getpwnam(name.c_str());  // NOLINT(concurrency-mt-unsafe): one thread
  const std::int64_t number = leadingNumber(name).value_or(-1);
  if (entry != nullptr) {
    uid_ = entry->pw_uid;
    gid_ = entry->pw_gid;
  } else if (number >= 0 && number < std::numeric_limits<uid_t>::max() &&
             std::to_string(number) == name) {
    uid_ = static_cast<uid_t>(number);
  } else {
    throw UnusableAccount(concat("this node has no account \"", name, "\""));
  }
  if (uid_ == geteuid()) {
    gid_ = getegid();
    return;
  }
  if (geteuid() != 0) {
    throw UnusableAccount(concat("cannot run as \"", name,
                                 "\": without root, Rota runs only its own account's jobs"));
  }
  for (int count = 32; entry != nullptr;) {
    groups_.resize(count);
    if (getgrouplist(name.c_str(), gid_, groups_.data(), &count) >= 0) {
      groups_.resize(count);
      break;
    }
  }
}

bool Account::become() const {
  return uid_ == geteuid() ||
         (setgroups(groups_.size(), groups_.data()) == 0 && setgid(gid_) == 0 && setuid(uid_) == 0);
}

}  // namespace rota::local
