#include "rpc/unix_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <system_error>

namespace rota {
namespace {

int check(int result, const std::filesystem::path& file) {
  if (result < 0) {
    throw std::system_error(errno, std::generic_category(), file.string());
  }
  return result;
}

/// `use` is bind or connect.
template <typename Use>
kj::AutoCloseFd socketIn(const std::filesystem::path& home, const char* name, int flags, Use use) {
  const std::filesystem::path file = home / name;
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  std::string path = file;
  kj::AutoCloseFd directory;
  if (path.size() >= sizeof address.sun_path) {
    directory = kj::AutoCloseFd(check(open(home.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC), file));
    path = "/proc/self/fd/" + std::to_string(directory.get()) + "/" + name;
  }
  path.copy(address.sun_path, path.size());
  kj::AutoCloseFd fd(check(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0), file));
  check(use(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), file);
  return fd;
}

}  // namespace

kj::AutoCloseFd connectToHome(const std::filesystem::path& home) {
  return socketIn(home, kSocketName, 0, connect);
}

kj::AutoCloseFd listenInHome(const std::filesystem::path& home, std::filesystem::perms mode,
                             const char* name) {
  std::filesystem::remove(home / name);
  kj::AutoCloseFd fd = socketIn(home, name, SOCK_NONBLOCK, bind);
  std::filesystem::permissions(home / name, mode);
  check(listen(fd.get(), SOMAXCONN), home / name);
  return fd;
}

}  // namespace rota
