#include "plugins/local/endpoints/sockets.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <fstream>
#include <memory>
#include <sstream>
#include <stdexcept>

#include "core/wording.h"

namespace rota::local {
namespace {

using Resolved = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Resolved resolveHost(const std::string& host, std::uint16_t port) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    throw std::runtime_error(
        concat("cannot resolve the node's address ", host, ": ", gai_strerror(error)));
  }
  return {found, freeaddrinfo};
}

Fd connectWithin(const std::string& address, std::uint16_t port, timeval limit) {
  const Resolved target = resolveHost(address, port);
  Fd stream(socket(target->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!stream || setsockopt(stream.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) != 0 ||
      connect(stream.get(), target->ai_addr, target->ai_addrlen) != 0) {
    stream.reset();
  }
  return stream;
}

/// As /proc/net/tcp and tcp6 write an address and a port.
std::string asInSocketTable(const addrinfo& place, std::uint16_t port) {
  std::vector<std::uint32_t> words(place.ai_family == AF_INET ? 1 : 4);
  if (place.ai_family == AF_INET) {
    words[0] = reinterpret_cast<const sockaddr_in*>(place.ai_addr)->sin_addr.s_addr;
  } else {
    std::memcpy(words.data(), &reinterpret_cast<const sockaddr_in6*>(place.ai_addr)->sin6_addr,
                sizeof(in6_addr));
  }
  std::string text;
  std::array<char, 16> digits{};
  for (const std::uint32_t word : words) {
    std::snprintf(digits.data(), digits.size(), "%08X", word);
    text += digits.data();
  }
  std::snprintf(digits.data(), digits.size(), ":%04X", port);
  return text + digits.data();
}

}  // namespace

std::vector<std::string> addressesOf(const std::string& host) {
  std::vector<std::string> addresses;
  const Resolved found = resolveHost(host, 0);
  for (const addrinfo* entry = found.get(); entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0,
                NI_NUMERICHOST);
    addresses.emplace(entry->ai_family == AF_INET ? addresses.begin() : addresses.end(),
                      text.data());
  }
  return addresses;
}

std::string listeningAddress(const std::string& host) {
  const std::string address = addressesOf(host).front();
  // Debian's /etc/hosts gives a machine's own name this address, which only the machine sees.
  return address == "127.0.1.1" && host != address ? "0.0.0.0" : address;
}

Fd listenAt(const std::string& address, std::uint16_t port) {
  const Resolved place = resolveHost(address, port);
  Fd listener(socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int on = 1;
  if (!listener || setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(listener.get(), place->ai_addr, place->ai_addrlen) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    throwErrno("listen on", port == 0 ? address : hostAndPort(address, port));
  }
  return listener;
}

std::uint16_t portOf(const Fd& socket) {
  sockaddr_in6 address{};  // IPv4 has its port in the same place.
  socklen_t size = sizeof address;
  getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

Fd acceptFrom(const Fd& listener) {
  Fd stream(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  // A handshake's small packets would otherwise wait for delayed acknowledgements.
  if (const int on = 1; stream) {
    setsockopt(stream.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  }
  return stream;
}

std::uint16_t freePort(const std::string& address, std::uint16_t wanted) {
  return portOf(listenAt(address, wanted));
}

Fd connectTo(const std::string& address, std::uint16_t port) {
  return connectWithin(address, port, {.tv_sec = 30, .tv_usec = 0});
}

bool isListening(const std::string& address, std::uint16_t port, bool wasListening) {
  return connectWithin(address, port, {.tv_sec = 0, .tv_usec = 50'000}) ||
         (errno == EINPROGRESS && wasListening);
}

bool isOwnListener(const std::string& address, std::uint16_t port) {
  const Resolved place = resolveHost(address, port);
  const std::string wanted = asInSocketTable(*place, port);
  std::ifstream table(place->ai_family == AF_INET ? "/proc/net/tcp" : "/proc/net/tcp6");
  std::string line;
  std::getline(table, line);  // The heading.
  while (std::getline(table, line)) {
    std::istringstream row(line);
    std::string skipped;
    std::string local;
    std::string state;
    uid_t owner = 0;
    row >> skipped >> local >> skipped >> state >> skipped >> skipped >> skipped >> owner;
    // Listeners come first, and the rest may be long.
    if (!row || state != "0A") {
      break;
    }
    if (local == wanted) {
      return owner == geteuid();
    }
  }
  return false;
}

}  // namespace rota::local
