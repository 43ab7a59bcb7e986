#include "plugins/local/storage/probe.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <functional>

#include "core/needs.h"
#include "core/wording.h"
#include "plugins/local/common/protocol.h"
#include "plugins/local/shim/waiting.h"
#include "plugins/local/storage/staging.h"
#include "plugins/local/storage/tool.h"
#include "plugins/local/storage/view.h"

namespace rota::local {
namespace {

void answerLauncher(std::string_view packet) {
  send(kHelperSocket, packet.data(), packet.size(), MSG_NOSIGNAL);
}

/// Empty if it works.
std::string problemOf(const std::function<void()>& trial) {
  try {
    trial();
    return "";
  } catch (const std::exception& error) {
    return error.what();
  }
}

void answerFeature(std::string_view feature, std::initializer_list<std::string> problems) {
  const auto* first = std::ranges::find_if_not(problems, &std::string::empty);
  answerLauncher(first == problems.end() ? concat(feature) : concat(feature, " ", *first));
}

}  // namespace

void runStorageProbe() {
  fcntl(kHelperSocket, F_SETFD, FD_CLOEXEC);
  const bool isRoot = geteuid() == 0;
  const Account account(isRoot ? "65534" : std::to_string(geteuid()));
  const std::string nfs = problemOf(checkNfs);
  const std::string staging = problemOf(leaveHostMounts);
  // Any folder will do, since no other process sees it.
  const std::string fuse =
      !staging.empty() ? staging : problemOf([&] { mountFuse("/dev", account, true); });
  if (fuse.empty()) {
    umount2("/dev", MNT_DETACH);
  }
  if (!account.become()) {
    throwErrno("give up root");
  }
  const std::string rclone = problemOf([] { findTool("rclone"); });
  answerFeature(feature::kCopies, {rclone});
  const std::string view = problemOf([] {
    if (!enterView(makeView({}))) {
      throwErrno("enter bubblewrap's namespaces");
    }
  });
  // Root's own pods get no user namespace, and so need the right to mount.
  const std::string mounts = view.empty() && isRoot ? staging : view;
  answerFeature(feature::kMounts, {mounts});
  answerFeature(feature::kNfs, {nfs, mounts});
  answerFeature(feature::kStores, {rclone, mounts, fuse});
}

void runPathSurvey(std::span<char*> paths) {
  // A process each, so that one dead file server hides no other's paths.
  for (const char* path : paths) {
    if (fork() == 0) {
      unblockSignals();
      alarm(kSurveyPatienceSeconds);
      if (access(path, F_OK) == 0) {
        answerLauncher(path);
      }
      _exit(0);
    }
  }
  while (wait(nullptr) > 0) {
  }
}

}  // namespace rota::local
