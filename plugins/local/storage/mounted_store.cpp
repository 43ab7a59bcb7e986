#include "plugins/local/storage/mounted_store.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/wording.h"
#include "plugins/local/storage/sockets.h"

namespace rota::local {
namespace {

// After rclone's config.
constexpr int kPassedDevice = Tool::kFirstPassed + 1;
constexpr int kPassedShim = Tool::kFirstPassed + 2;

constexpr std::array<std::string_view, 2> kFusermounts{"fusermount", "fusermount3"};
constexpr int kUploadTries = 4;
constexpr useconds_t kUploadPoll = 50'000;

/// The line in which rclone says that an upload has failed often enough, if there is one.
std::optional<std::string_view> hopelessUpload(std::string_view log) {
  constexpr std::string_view kFailure = "failed to upload try #";
  for (const std::string_view line : split(log, '\n')) {
    const std::size_t at = line.find(kFailure);
    if (at != std::string_view::npos &&
        leadingNumber(line.substr(at + kFailure.size())) >= kUploadTries) {
      return log.substr(line.data() - log.data());
    }
  }
  return std::nullopt;
}

}  // namespace

MountedStore::MountedStore(const Launch& launch, Setup setup, const Fd& shim)
    : remote_(setup.remote),
      rclone_(launch, {remote_}, setup.scratch),
      notes_(setup.scratch / "vfsMeta") {
  const Path bin = setup.scratch / "bin";
  makeDirectory(setup.scratch, 0700);
  makeDirectory(bin, 0700);
  for (const std::string_view name : kFusermounts) {
    std::filesystem::create_symlink(concat("/proc/self/fd/", kPassedShim), bin / name);
  }
  // It looks at its mount point before it serves, so it is told of a folder that cannot hang.
  Tool::Call call = rclone_.call(
      {"mount", "--allow-non-empty", "--vfs-cache-mode=writes", "--vfs-write-back=100ms",
       "--vfs-cache-max-age=1m", "--dir-cache-time=2s", "--poll-interval=0",
       concat("--read-only=", setup.readOnly ? "true" : "false"), "--", remote_, bin});
  call.passed.insert(call.passed.end(), {setup.device.get(), shim.get()});
  server_.emplace(std::move(call));
  // With rclone the only holder, its death fails the mount and does not hang it.
  setup.device.reset();

  // It would serve just as well with a wrong key, or with no server.
  std::error_code error;
  const std::filesystem::directory_iterator listing(setup.point, error);
  if (error == std::errc::not_connected || error == std::errc::connection_aborted) {
    server_->succeeds();
    throw std::runtime_error(rclone_.whyFailed(*server_));
  }
  if (error) {
    const std::string said = rclone_.lastError(server_->log());
    throw std::runtime_error(said.empty() ? error.message() : said);
  }
}

void MountedStore::awaitUploads() {
  forgetLog();
  while (hasUploadsLeft()) {
    if (server_->hasEnded()) {
      throw std::runtime_error(rclone_.whyFailed(*server_));
    }
    const std::string log = server_->log();
    if (const auto failure = hopelessUpload(log)) {
      throw std::runtime_error(rclone_.lastError(*failure));
    }
    usleep(kUploadPoll);
  }
}

/// rclone's cache has a note for each file, which is dirty from the first write until the upload.
/// Its only other way to tell is on a TCP port.
bool MountedStore::hasUploadsLeft() const {
  namespace fs = std::filesystem;
  std::error_code error;
  if (!fs::exists(notes_, error)) {
    return false;
  }
  fs::recursive_directory_iterator note(notes_, error);
  for (; !error && note != fs::recursive_directory_iterator(); note.increment(error)) {
    if (note->is_regular_file(error) &&
        readFile(note->path()).value_or("").find("\"Dirty\": false") == std::string::npos) {
      return true;
    }
  }
  // It was changing, so look again.
  return static_cast<bool>(error);
}

bool isFusermount(const Path& program) {
  return std::ranges::count(kFusermounts, program.filename().native()) > 0;
}

int runAsFusermount() {
  // Without this it is asked to unmount, which the pod's end does.
  const char* socket = std::getenv("_FUSE_COMMFD");  // NOLINT(concurrency-mt-unsafe)
  const auto number = socket != nullptr ? leadingNumber(socket) : std::nullopt;
  return !number || sendDescriptors(static_cast<int>(*number), {kPassedDevice}) ? 0 : 1;
}

}  // namespace rota::local
