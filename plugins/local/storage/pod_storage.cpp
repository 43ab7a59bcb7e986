#include "plugins/local/storage/pod_storage.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "core/wording.h"
#include "plugins/local/shim/program.h"
#include "plugins/local/shim/waiting.h"
#include "plugins/local/storage/sockets.h"
#include "plugins/local/storage/view.h"

namespace rota::local {

bool PodStorage::isNeeded(const Launch& launch) {
  return !launch.mounts.empty() || !launch.stageIn.empty() || !launch.stageOut.empty();
}

// It is still there only if the pod's first process could not be forked.
PodStorage::~PodStorage() {
  if (keeper_ && waitpid(pid_, nullptr, WNOHANG) == 0) {
    kill(pid_, SIGKILL);
    kill(-pid_, SIGKILL);
    while (waitpid(-1, nullptr, 0) > 0) {
    }
  }
}

void PodStorage::start(const Launch& launch, const Account& owner, const PodCgroups& cgroups,
                       const KeeperPlaces& places) {
  PacketSockets talk;
  PacketSockets view;
  const pid_t shim = getpid();
  int joinError = 0;
  pid_ = cgroups.forkInside(joinError);
  if (pid_ < 0) {
    throwErrno("fork the pod's keeper");
  }
  if (pid_ == 0) {
    // The first process fails to join in the same way, and says so.
    if (getppid() != shim || joinError != 0) {
      _exit(1);
    }
    runKeeper(launch, owner, places, talk.far.get(), view.far.get());
  }
  keeper_ = std::move(talk.near);
  view_ = std::move(view.near);
  staging_ = places.staging();
  stays_ = keeperStays(launch);
}

bool PodStorage::enter() const {
  if (!view_) {
    return true;
  }
  // So that Ctrl-C on the pod's terminal ends a long wait.
  unblockSignals();
  const auto view = peekDescriptors(view_.get());
  return view && enterView(*view);
}

void PodStorage::takeNews() {
  while (keeper_) {
    std::array<char, 2048> packet{};
    const ssize_t size = recv(keeper_.get(), packet.data(), packet.size(), MSG_DONTWAIT);
    if (size > 0) {
      take(static_cast<KeeperNews>(packet[0]), std::string(packet.data() + 1, size - 1));
    } else if (size < 0 && errno == EAGAIN) {
      return;
    } else {
      keeper_.reset();
      if (!done_) {
        take(KeeperNews::failed, concat("cannot ", action_.empty() ? "keep its storage" : action_,
                                        ": rota-storage was killed"));
      }
    }
  }
}

void PodStorage::take(KeeperNews news, std::string text) {
  switch (news) {
    case KeeperNews::trying:
    case KeeperNews::uploading:
      action_ = std::move(text);
      uploading_ = news == KeeperNews::uploading;
      break;
    case KeeperNews::staged:
      // That detaches them in every namespace, so the pod is left with its subPath of an export.
      removeTree(staging_);
      order(KeeperOrder::goOn);
      break;
    case KeeperNews::copying:
      copying_ = true;
      break;
    case KeeperNews::ready:
      ready_ = true;
      action_.clear();
      break;
    case KeeperNews::failed:
    case KeeperNews::notFound:
      failure_ = failure_.value_or(Exit{.cause = ExitCause::startFailed,
                                        .code = news == KeeperNews::failed ? kCannotRun : kNotFound,
                                        .message = std::move(text)});
      break;
    case KeeperNews::done:
      done_ = true;
      break;
  }
}

std::vector<Process> PodStorage::without(std::vector<Process> processes) const {
  if (hasWorkAtTheEnd()) {
    std::erase_if(processes, [this](const Process& process) { return process.group == pid_; });
  }
  return processes;
}

void PodStorage::finish(KeeperOrder last) const { order(last); }

void PodStorage::order(KeeperOrder what) const {
  send(keeper_.get(), &what, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

}  // namespace rota::local
