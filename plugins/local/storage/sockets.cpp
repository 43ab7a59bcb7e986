#include "plugins/local/storage/sockets.h"

#include <sys/socket.h>

#include <array>
#include <cstring>

namespace rota::local {
namespace {

struct DescriptorMessage {
  DescriptorMessage() {
    header.msg_iov = &part;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }

  char byte = 0;
  iovec part{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(2 * sizeof(int))> control{};
  msghdr header{};
};

}  // namespace

PacketSockets::PacketSockets() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throwErrno("make a socket");
  }
  near = Fd(ends[0]);
  far = Fd(ends[1]);
}

bool sendDescriptors(int socket, const std::vector<int>& descriptors) {
  DescriptorMessage message;
  const std::size_t size = descriptors.size() * sizeof(int);
  cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(size);
  if (size > 0) {
    std::memcpy(CMSG_DATA(rights), descriptors.data(), size);
  }
  message.header.msg_controllen = size > 0 ? CMSG_SPACE(size) : 0;
  return sendmsg(socket, &message.header, MSG_NOSIGNAL) == 1;
}

std::optional<std::vector<Fd>> peekDescriptors(int socket) {
  DescriptorMessage message;
  errno = ECANCELED;
  if (recvmsg(socket, &message.header, MSG_PEEK | MSG_CMSG_CLOEXEC) != 1) {
    return std::nullopt;
  }
  if ((message.header.msg_flags & MSG_CTRUNC) != 0) {
    errno = EMFILE;
    return std::nullopt;
  }
  std::vector<Fd> descriptors;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&message.header)) {
    for (std::size_t at = 0; CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int)) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(rights) + at, sizeof number);
      descriptors.emplace_back(number);
    }
  }
  return descriptors;
}

}  // namespace rota::local
