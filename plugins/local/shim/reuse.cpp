#include "plugins/local/shim/reuse.h"

#include <sys/socket.h>

#include <array>
#include <csignal>

#include "plugins/local/shim/waiting.h"

namespace rota::local {
namespace {

/// Each fork copies them. A pod that outlasts so many starts gains nothing from a saved fork.
constexpr std::size_t kMostLines = 128;

constexpr Micros kWaitForRequest = kSecond / 4;
constexpr char kWaitingMark = '.';

}  // namespace

std::optional<pid_t> ShimLines::handOver(std::uint32_t owner, std::string_view request) {
  std::vector<pollfd> marks;
  marks.reserve(lines_.size());
  for (const Line& line : lines_) {
    marks.push_back({line.owner == owner ? line.socket.get() : -1, POLLIN, 0});
  }
  poll(marks.data(), marks.size(), 0);
  auto next = lines_.begin();
  for (const pollfd& mark : marks) {
    const auto line = next++;
    if (mark.revents == 0) {
      continue;
    }
    char taken = 0;
    if (recv(mark.fd, &taken, 1, MSG_DONTWAIT) == 1 &&
        send(mark.fd, request.data(), request.size(), MSG_DONTWAIT | MSG_NOSIGNAL) > 0) {
      lines_.splice(lines_.begin(), lines_, line);
      return line->shim;
    }
    lines_.erase(line);
  }
  return std::nullopt;
}

pid_t ShimLines::open(std::uint32_t owner, const std::function<pid_t(Fd)>& fork) {
  std::array<int, 2> ends{};
  if (owner == 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fork(Fd());
  }
  if (lines_.size() == kMostLines) {
    lines_.pop_back();
  }
  lines_.push_front({-1, owner, Fd(ends[0])});
  const pid_t shim = fork(Fd(ends[1]));
  lines_.front().shim = shim;
  return shim;
}

void ShimLines::close(pid_t shim) {
  lines_.remove_if([shim](const Line& line) { return line.shim == shim; });
}

std::optional<std::string> awaitRequest(const Fd& line) {
  if (send(line.get(), &kWaitingMark, 1, MSG_NOSIGNAL) != 1) {
    return std::nullopt;
  }
  // A signal is left pending, for the supervisor of a request that crosses it.
  const Fd signals = watchSignals({SIGTERM, SIGINT, SIGHUP, SIGQUIT});
  std::array sources{pollfd{line.get(), POLLIN, 0}, pollfd{signals.get(), POLLIN, 0}};
  pollUntil(sources, instantIn(kWaitForRequest));
  if (sources.front().revents == 0) {
    // Now the zygote's send fails, unless it has been made. So no request is left unread.
    shutdown(line.get(), SHUT_RD);
  }
  const ssize_t size = recv(line.get(), nullptr, 0, MSG_DONTWAIT | MSG_PEEK | MSG_TRUNC);
  if (size <= 0) {
    return std::nullopt;
  }
  std::string request(size, '\0');
  if (recv(line.get(), request.data(), request.size(), MSG_DONTWAIT) != size) {
    throwErrno("take a request");
  }
  return request;
}

}  // namespace rota::local
