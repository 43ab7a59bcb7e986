#include "rpc/unix_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <system_error>

namespace rota {
namespace {

int check(int result, const std::filesystem::path& home) {
  if (result < 0) {
    throw std::system_error(errno, std::generic_category(), (home / kSocketName).string());
  }
  return result;
}

/// `use` is bind or connect.
template <typename Use>
kj::AutoCloseFd socketIn(const std::filesystem::path& home, int flags, Use use) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  std::string path = home / kSocketName;
  kj::AutoCloseFd directory;
  if (path.size() >= sizeof address.sun_path) {
    directory = kj::AutoCloseFd(check(open(home.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC), home));
    path = "/proc/self/fd/" + std::to_string(directory.get()) + "/" + kSocketName;
  }
  path.copy(address.sun_path, path.size());
  kj::AutoCloseFd fd(check(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0), home));
  check(use(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), home);
  return fd;
}

}  // namespace

kj::AutoCloseFd connectToHome(const std::filesystem::path& home) {
  return socketIn(home, 0, connect);
}

kj::AutoCloseFd listenInHome(const std::filesystem::path& home, std::filesystem::perms mode) {
  std::filesystem::remove(home / kSocketName);
  kj::AutoCloseFd fd = socketIn(home, SOCK_NONBLOCK, bind);
  std::filesystem::permissions(home / kSocketName, mode);
  check(listen(fd.get(), SOMAXCONN), home);
  return fd;
}

}  // namespace rota
