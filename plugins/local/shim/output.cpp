#include "plugins/local/shim/output.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "core/wording.h"

namespace rota::local {
namespace {

/// Left to the controller's log.
constexpr std::uint64_t kDiskReserve = std::uint64_t{64} << 20;

bool hasRoom(const Fd& file, std::size_t bytes) {
  struct statvfs disk{};
  // A file system without a size gives zeros.
  return fstatvfs(file.get(), &disk) != 0 || disk.f_blocks == 0 ||
         disk.f_bavail * disk.f_frsize >= kDiskReserve + bytes;
}

}  // namespace

Output::Output(const Layout& layout, const AttemptKey& key, uid_t owner, std::int64_t limit)
    : streams_{Channel{layout.out(key)}, Channel{layout.err(key)}}, owner_(owner), limit_(limit) {
  for (const Channel& channel : streams_) {
    // Only a pipe's owner may open it again as /dev/stdout.
    const int reader = channel.pipe.reader.get();
    if (fchown(reader, owner, -1) != 0 || fcntl(reader, F_SETFL, O_NONBLOCK) != 0) {
      throwErrno("prepare the pod's pipes");
    }
  }
}

void Output::closePodEnds() {
  for (Channel& channel : streams_) {
    channel.pipe.writer.reset();
  }
}

std::size_t Output::copy(Stream stream) {
  // Static, so that a quiet pod's shim never touches its pages.
  static std::array<char, std::size_t{64} << 10> buffer;
  Channel& channel = streams_.at(stream);
  const ssize_t count = read(channel.pipe.reader.get(), buffer.data(), buffer.size());
  if (count == 0) {
    channel.pipe.reader.reset();
  }
  if (count <= 0) {
    return 0;
  }
  if (!cut_) {
    keep(channel, std::string_view(buffer.data(), count));
  }
  return count;
}

void Output::drain() {
  for (const Stream stream : {kOut, kErr}) {
    int left = 0;
    ioctl(source(stream), FIONREAD, &left);
    for (std::size_t copied = 1; left > 0 && copied > 0; left -= static_cast<int>(copied)) {
      copied = copy(stream);
    }
  }
}

void Output::keep(Channel& channel, std::string_view bytes) {
  const std::string_view allowed = bytes.substr(0, limit_ - kept_);
  kept_ += std::ssize(allowed);
  if (open(channel) && !hasRoom(channel.file, allowed.size())) {
    cut("the node's disk is nearly full");
  } else if (!channel.file || !writeAll(channel.file, allowed)) {
    cut("it cannot be written: " + describeErrno(errno));
  } else if (allowed.size() < bytes.size()) {
    cut("it reached the limit of " + formatBytes(limit_));
  }
}

bool Output::open(Channel& channel) const {
  if (!channel.file) {
    channel.file = openFile(channel.path, O_WRONLY | O_CREAT | O_APPEND, 0400);
    if (channel.file && fchown(channel.file.get(), owner_, -1) != 0) {
      channel.file.reset();
    }
  }
  return static_cast<bool>(channel.file);
}

void Output::cut(const std::string& why) {
  cut_ = true;
  if (open(streams_[kErr])) {
    writeAll(streams_[kErr].file, "\nrota: output is cut here, as " + why + ". The pod goes on.\n");
  }
}

}  // namespace rota::local
