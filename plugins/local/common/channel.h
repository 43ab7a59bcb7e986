#pragma once

// Records on Unix stream sockets. Nothing here waits.

#include <poll.h>

#include "plugins/local/common/frames.h"
#include "plugins/local/common/posix.h"

namespace rota::local {

// Both take a directory of any length, and throw std::system_error.
Fd listenAt(const Path& path);
Fd connectTo(const Path& path);

class Channel {
 public:
  /// A record over `longest` bytes ends the channel.
  explicit Channel(Fd socket, std::size_t longest = std::size_t{64} << 20)
      : socket_(std::move(socket)), longest_(longest) {}

  int fd() const { return socket_.get(); }

  /// What the socket does not take now is kept for flush(). What its peer never can is dropped.
  void send(std::string_view record);
  void flush();
  std::size_t unsent() const { return unsent_.size(); }

  /// The next record, if all of it has come.
  std::optional<std::string> receive();

  /// Once receive() has met the end.
  bool hasEnded() const { return ended_; }

 private:
  Fd socket_;
  std::size_t longest_;
  std::string unsent_;
  FrameReader received_;
  bool ended_ = false;
};

/// What to wait for in poll(2).
inline pollfd eventsOf(const Channel& channel) {
  return {channel.fd(), static_cast<short>(POLLIN | (channel.unsent() > 0 ? POLLOUT : 0)), 0};
}

}  // namespace rota::local
