#include "rpc/tcp_socket.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <charconv>
#include <memory>
#include <system_error>

#include "core/wording.h"

namespace rota {
namespace {

constexpr int kSecondsBetweenProbes = 3;

void setOption(int socket, int level, int name, int value) {
  setsockopt(socket, level, name, &value, sizeof value);
}

/// Tries each of the host's addresses. `use` returns an errno, or 0.
template <typename Use>
kj::AutoCloseFd socketFor(const Address& address, Use use) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const std::string port = std::to_string(address.port);
  if (const int error = getaddrinfo(address.host.c_str(), port.c_str(), &hints, &found)) {
    throw std::runtime_error(gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  int error = 0;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    kj::AutoCloseFd fd(socket(entry->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    error = fd.get() < 0 ? errno : use(fd.get(), *entry);
    if (error == 0) {
      return fd;
    }
  }
  throw std::runtime_error(std::generic_category().message(error));
}

/// `get` is getsockname or getpeername.
template <typename Get>
Address addressOf(int socket, Get get) {
  sockaddr_storage storage{};
  auto* raw = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (get(socket, raw, &size) != 0 ||
      getnameinfo(raw, size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return {};
  }
  return {host.data(), static_cast<std::uint16_t>(std::stoi(port.data()))};
}

}  // namespace

Address Address::parse(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  if (colon != std::string::npos) {
    Address address{text.substr(0, colon)};
    const bool bracketed = address.host.starts_with('[') && address.host.ends_with(']');
    if (bracketed) {
      address.host = address.host.substr(1, address.host.size() - 2);
    }
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + colon + 1, end, address.port);
    if (error == std::errc() && stop == end && !address.host.empty() &&
        address.host.find_first_of(bracketed ? ",/ []" : ",/ []:") == std::string::npos) {
      return address;
    }
  }
  throw std::invalid_argument(
      concat("\"", text, "\" is not HOST:PORT, such as 10.0.0.1:7450, with a port up to 65535"));
}

std::string Address::text() const { return hostAndPort(host, port); }

kj::AutoCloseFd connectTo(const Address& address, std::chrono::milliseconds timeout) {
  return socketFor(address, [timeout](int fd, const addrinfo& entry) {
    if (connect(fd, entry.ai_addr, entry.ai_addrlen) != 0 && errno != EINPROGRESS) {
      return errno;
    }
    pollfd wanted{fd, POLLOUT, 0};
    int ready = 0;
    do {
      ready = poll(&wanted, 1, static_cast<int>(timeout.count()));
    } while (ready < 0 && errno == EINTR);
    int error = ETIMEDOUT;
    socklen_t size = sizeof error;
    if (ready > 0) {
      getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
    }
    return error;
  });
}

kj::AutoCloseFd listenOn(const Address& address) {
  return socketFor(address, [](int fd, const addrinfo& entry) {
    // A restart must not wait for the last run's connections to time out.
    setOption(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    return bind(fd, entry.ai_addr, entry.ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0 ? 0 : errno;
  });
}

Address localAddressOf(int socket) { return addressOf(socket, getsockname); }
Address peerAddressOf(int socket) { return addressOf(socket, getpeername); }

void tuneConnection(int socket, std::chrono::seconds limit) {
  setOption(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  setOption(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  setOption(socket, IPPROTO_TCP, TCP_KEEPIDLE, kSecondsBetweenProbes);
  setOption(socket, IPPROTO_TCP, TCP_KEEPINTVL, kSecondsBetweenProbes);
  setOption(socket, IPPROTO_TCP, TCP_USER_TIMEOUT,
            static_cast<int>(std::chrono::milliseconds(limit).count()));
}

}  // namespace rota
