#pragma once

// Gives a job's image an account for the uid that its pod runs as.

#include <sys/types.h>

#include <string>

namespace rota::kube {

struct OwnerAccount {
  std::string name;
  uid_t uid = 0;
  gid_t gid = 0;
  std::string home{};  // Empty: that of the image's account with this uid, or else kSpareHome.
  std::string shell = "/bin/sh";
};

/// The image's /etc/passwd, in which the name and the uid now lead to each other. Root keeps its
/// name, so root's job under another uid goes by the image's name for that, or else by "rota".
std::string passwdWith(const std::string& passwd, OwnerAccount account);

/// The image's /etc/group, with a name for the gid.
std::string groupWith(const std::string& group, const OwnerAccount& account);

}  // namespace rota::kube
