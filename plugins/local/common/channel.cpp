#include "plugins/local/common/channel.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>

#include "core/wording.h"

namespace rota::local {
namespace {

/// `use` is bind or connect.
template <typename Use>
Fd socketAt(const Path& path, std::string_view action, Use use) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  std::string name = path;
  Fd directory;
  if (name.size() >= sizeof address.sun_path) {
    directory = openFile(path.parent_path(), O_PATH | O_DIRECTORY);
    name = concat("/proc/self/fd/", directory.get(), "/", path.filename().string());
  }
  name.copy(address.sun_path, sizeof address.sun_path - 1);
  Fd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!fd || use(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throwErrno(action, path);
  }
  return fd;
}

}  // namespace

Fd listenAt(const Path& path) {
  Fd fd = socketAt(path, "make", bind);
  if (listen(fd.get(), SOMAXCONN) != 0) {
    throwErrno("listen at", path);
  }
  return fd;
}

Fd connectTo(const Path& path) { return socketAt(path, "connect to", connect); }

void Channel::send(std::string_view record) {
  unsent_ += framed(record);
  flush();
}

void Channel::flush() {
  if (unsent_.empty()) {
    return;
  }
  const ssize_t count = ::send(fd(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count >= 0) {
    unsent_.erase(0, count);
  } else if (errno != EAGAIN) {
    unsent_.clear();
  }
}

std::optional<std::string> Channel::receive() {
  while (!ended_) {
    if (auto record = received_.next()) {
      return record;
    }
    std::array<char, std::size_t{32} << 10> buffer;  // NOLINT(*-member-init)
    const ssize_t count = recv(fd(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count < 0 && errno == EAGAIN) {
      break;
    }
    ended_ = count <= 0 || received_.held() > longest_;
    received_.add(std::string_view(buffer.data(), std::max<ssize_t>(count, 0)));
  }
  return std::nullopt;
}

}  // namespace rota::local
