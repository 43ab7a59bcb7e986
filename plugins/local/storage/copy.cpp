#include "plugins/local/storage/copy.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/spec.h"
#include "core/wording.h"
#include "plugins/local/storage/rclone.h"

namespace rota::local {
namespace {

/// Holds bytes of the node's lock file that stand for one destination, so that nothing is left in
/// the destination, and nobody but a keeper can hold them.
class Turn {
 public:
  Turn(const Fd& turns, const Path& destination) : turns_(turns) {
    // By its name, as it may not exist yet; and by itself, as pods may mount it under any name.
    take(destination.parent_path(), destination.filename());
    take(destination, "");
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { change(F_UNLCK, 0, 0); }

 private:
  void take(const Path& path, const std::string& name) const {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
      return;
    }
    // For each account, so that no user's copy can hold up another's.
    const std::size_t hash = std::hash<std::string>()(
        concat(getuid(), "/", status.st_dev, "/", status.st_ino, "/", name));
    if (!change(F_WRLCK, static_cast<off_t>(hash >> 2), 1)) {
      throwErrno("wait for other pods' copies");
    }
  }

  bool change(short type, off_t start, off_t length) const {
    struct flock range{};
    range.l_type = type;
    range.l_start = start;
    range.l_len = length;
    return fcntl(turns_.get(), F_OFD_SETLKW, &range) == 0;
  }

  const Fd& turns_;
};

}  // namespace

void runCopy(const Launch& launch, const Copy& copy, const Path& scratch, const Fd& turns) {
  namespace fs = std::filesystem;
  // Absolute, so that rclone takes no path for a remote; and with the links at its end followed.
  const Path directory = launch.directory;
  const std::string from =
      secretIn(copy.from) ? copy.from : fs::canonical(directory / copy.from).string();
  std::string to = copy.to;
  std::optional<Turn> turn;
  if (!secretIn(to)) {
    Path path = fs::weakly_canonical(directory / to);
    path = path.has_filename() ? path : path.parent_path();
    fs::create_directories(path.parent_path());
    turn.emplace(turns, path);
    to = path;
  }
  const bool intoFolder = copy.to.ends_with('/') || (turn && fs::is_directory(to));
  const Rclone rclone(launch, {from, to}, scratch);
  Tool tool(rclone.call({intoFolder ? "copy" : "copyto", "--links", "--", from, to}));
  if (!tool.succeeds()) {
    throw std::runtime_error(rclone.whyFailed(tool));
  }
  if (turn && !secretIn(from) && fs::is_directory(from)) {
    fs::create_directories(to);
  }
  // To a bucket, a mistyped prefix is only an empty one.
  if (turn && !fs::exists(to)) {
    throw std::runtime_error("there is nothing there");
  }
}

}  // namespace rota::local
