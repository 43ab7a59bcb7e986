#include "plugins/local/storage/keeper.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <list>
#include <map>

#include "core/spec.h"
#include "core/wording.h"
#include "plugins/local/shim/waiting.h"
#include "plugins/local/storage/copy.h"
#include "plugins/local/storage/mounted_store.h"
#include "plugins/local/storage/sockets.h"
#include "plugins/local/storage/staging.h"
#include "plugins/local/storage/view.h"

namespace rota::local {
namespace {

// A message has to fit in the room that the attempt's record has set aside.
constexpr std::size_t kLongestPlace = 200;
constexpr std::size_t kLongestCause = 500;

std::string clipped(const std::string& text, std::size_t length) {
  return text.size() > length ? text.substr(0, length) + "..." : text;
}

std::string placeText(const std::string& place) {
  return concat("\"", clipped(place, kLongestPlace), "\"");
}

/// As the job names it, with its subPath.
std::string sourceOf(const PodMount& mount) {
  const std::string source = concat(mount.hostPath, mount.nfs, mount.store, mount.podFile);
  const bool needsSlash =
      !mount.subPath.empty() && !source.ends_with('/') && !source.ends_with(':');
  return concat(source, needsSlash ? "/" : "", mount.subPath);
}

bool isStaged(const PodMount& mount) { return !mount.nfs.empty() || !mount.store.empty(); }

class Keeper {
 public:
  Keeper(const Launch& launch, const Account& owner, const KeeperPlaces& places, int shim)
      : launch_(launch), owner_(owner), places_(places), shim_(shim) {}

  void run(int viewSocket) {
    if (succeeds([&] { begin(viewSocket); }) && keeperStays(launch_)) {
      const auto order = awaitOrder();
      // Before the copies too, since a stop cuts those short.
      const bool uploaded = awaitUploads();
      if (const std::vector<Copy> copies = copiesAfter(order); !copies.empty()) {
        succeeds([&] { copyAll(copies); });
        std::ignore = uploaded && awaitUploads();
      }
    }
    tell(KeeperNews::done);
  }

 private:
  void tell(KeeperNews news, const std::string& text = "") const {
    const std::string packet = static_cast<char>(news) + text;
    send(shim_, packet.data(), packet.size(), MSG_NOSIGNAL);
  }

  void trying(std::string action, KeeperNews news = KeeperNews::trying) {
    action_ = std::move(action);
    tell(news, action_);
  }

  void tryingToMount(const PodMount& mount) {
    trying(concat("mount ", placeText(sourceOf(mount)), " at ", placeText(mount.path)));
  }

  bool succeeds(const std::function<void()>& work) {
    const auto fail = [this](KeeperNews news, const std::string& cause) {
      tell(news, concat("cannot ", action_, ": ", clipped(cause, kLongestCause)));
      return false;
    };
    try {
      work();
      return true;
    } catch (const std::filesystem::filesystem_error& error) {
      return fail(error.code().value() == ENOENT ? KeeperNews::notFound : KeeperNews::failed,
                  error.code().message());
    } catch (const std::exception& error) {
      return fail(KeeperNews::failed, error.what());
    }
  }

  void begin(int viewSocket) {
    trying("prepare the pod's storage");
    prepareAsDaemon();
    if (!owner_.become()) {
      throwErrno("take on the owner's account");
    }
    umask(launch_.umask);
    const View view = launch_.mounts.empty() ? View() : mountAll();
    // It has every secret of the launch in its memory.
    if (!enterView(view) || prctl(PR_SET_DUMPABLE, 0) != 0) {
      throwErrno("enter the pod's view");
    }
    if (!launch_.stageIn.empty()) {
      tell(KeeperNews::copying);
      copyAll(launch_.stageIn);
    }
    std::vector<int> namespaces;
    for (const Fd& space : view) {
      namespaces.push_back(space.get());
    }
    tell(KeeperNews::ready);
    if (!sendDescriptors(viewSocket, namespaces)) {
      throwErrno("hand over the pod's view");
    }
  }

  /// Touches only paths that nobody but the daemon can change.
  void prepareAsDaemon() {
    if (!launch_.stageIn.empty() || !launch_.stageOut.empty()) {
      turns_ = openFile(places_.turns, O_RDWR | O_CREAT);
      if (!turns_) {
        throwErrno("open", places_.turns);
      }
    }
    if (std::ranges::none_of(launch_.mounts, isStaged)) {
      return;
    }
    makeDirectory(places_.storage(), 0711);
    makeDirectory(places_.staging(), 0711);
    makeDirectory(cache_, 0700);
    if (lchown(cache_.c_str(), owner_.uid(), -1) != 0) {
      throwErrno("hand over the stores' cache");
    }
    // The owner may not be able to reach it by its path.
    program_ = Fd(open("/proc/self/exe", O_PATH | O_CLOEXEC));
    leaveHostMounts();
    for (const PodMount& mount : launch_.mounts) {
      if (!isStaged(mount)) {
        continue;
      }
      tryingToMount(mount);
      makeDirectory(stagingPoint(mount), 0555);
      if (mount.store.empty()) {
        mountNfs(mount.nfs, stagingPoint(mount), mount.readOnly && !mount.create);
      } else {
        devices_[&mount] = mountFuse(stagingPoint(mount), owner_, mount.readOnly);
      }
    }
  }

  Path stagingPoint(const PodMount& mount) const {
    return places_.staging() / std::to_string(&mount - launch_.mounts.data());
  }

  View mountAll() {
    // First, since whoever walks into a store that nobody serves hangs.
    for (auto& [mount, device] : devices_) {
      tryingToMount(*mount);
      const Path point = stagingPoint(*mount);
      stores_.emplace_back(launch_,
                           MountedStore::Setup{sourceOf(*mount), point, std::move(device),
                                               cache_ / point.filename(), mount->readOnly},
                           program_);
    }
    ViewPlan plan;
    for (const PodMount& mount : launch_.mounts) {
      tryingToMount(mount);
      plan.mount(findSource(mount), mount.path, mount.readOnly);
    }
    trying("set up the pod's mounts");
    for (const Path& folder : places_.visible) {
      plan.uncover(folder);
    }
    View view = makeView(plan);
    if (std::ranges::any_of(launch_.mounts, isStaged)) {
      tell(KeeperNews::staged);
      if (awaitOrder() != KeeperOrder::goOn) {
        throw std::runtime_error("the shim has gone");
      }
    }
    return view;
  }

  Path findSource(const PodMount& mount) const {
    namespace fs = std::filesystem;
    Path source = fs::canonical(isStaged(mount)         ? stagingPoint(mount)
                                : mount.podFile.empty() ? Path(mount.hostPath)
                                                        : places_.podFolder / mount.podFile);
    // A store's is part of what rclone serves.
    if (mount.subPath.empty() || !mount.store.empty()) {
      return source;
    }
    const Path part = source / Path(mount.subPath).relative_path();
    if (mount.create && !fs::exists(part)) {
      fs::create_directories(part);
    }
    return fs::canonical(part);
  }

  std::vector<Copy> copiesAfter(std::optional<KeeperOrder> order) const {
    std::vector<Copy> copies = launch_.stageOut;
    std::erase_if(copies, [&](const Copy& copy) {
      if (order != KeeperOrder::copyWhatExists) {
        return order != KeeperOrder::copyAndUpload;
      }
      return !secretIn(copy.from) &&
             access((Path(launch_.directory) / copy.from).c_str(), F_OK) != 0 && errno == ENOENT;
    });
    return copies;
  }

  void copyAll(const std::vector<Copy>& copies) {
    for (const Copy& copy : copies) {
      trying(concat("copy ", placeText(copy.from), " to ", placeText(copy.to)));
      runCopy(launch_, copy, places_.podFolder / "tmp" / "rclone", turns_);
    }
  }

  bool awaitUploads() {
    bool well = true;
    for (MountedStore& store : stores_) {
      trying("upload what was written to " + placeText(store.remote()), KeeperNews::uploading);
      well = succeeds([&] { store.awaitUploads(); }) && well;
    }
    return well;
  }

  std::optional<KeeperOrder> awaitOrder() const {
    for (std::array source{pollfd{shim_, POLLIN, 0}}; source[0].revents == 0;) {
      pollUntil(source, stores_.empty() ? kNever : instantIn(600 * kSecond));
      std::ranges::for_each(stores_, &MountedStore::forgetLog);
    }
    KeeperOrder order{};
    return recv(shim_, &order, 1, 0) == 1 ? std::optional(order) : std::nullopt;
  }

  const Launch& launch_;
  const Account& owner_;
  const KeeperPlaces& places_;
  const Path cache_ = places_.storage() / "cache";
  int shim_;
  std::string action_;
  Fd turns_;
  Fd program_;
  std::map<const PodMount*, Fd> devices_;
  std::list<MountedStore> stores_;
};

/// The shim's pipes must close when their real users end.
void closeAllBut(int first, int second) {
  const auto [low, high] = std::minmax(first, second);
  close_range(STDERR_FILENO + 1, low - 1, 0);
  close_range(low + 1, high - 1, 0);
  close_range(high + 1, ~0U, 0);
}

}  // namespace

bool keeperStays(const Launch& launch) {
  return !launch.stageOut.empty() ||
         std::ranges::any_of(launch.mounts, [](const auto& mount) { return !mount.store.empty(); });
}

void runKeeper(const Launch& launch, const Account& owner, const KeeperPlaces& places,
               int shimSocket, int viewSocket) noexcept {
  setsid();
  prctl(PR_SET_NAME, "rota-storage");
  closeAllBut(shimSocket, viewSocket);
  Keeper(launch, owner, places, shimSocket).run(viewSocket);
  _exit(0);
}

}  // namespace rota::local
