#include "plugins/local/ports.h"

#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "core/wording.h"

namespace rota::local {
namespace {

// Below Linux's ephemeral ports, and above those that programs commonly choose.
constexpr int kFirstPort = 10'000;
constexpr int kBlockSize = 1000;
constexpr int kBlocks = 22;

/// An abstract socket's name needs no shared folder, ends with its process, and belongs to the
/// network namespace, as ports do.
Fd lockBlock(int block) {
  const std::string name = concat("rota-ports-", kFirstPort + block * kBlockSize);
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  name.copy(&address.sun_path[1], name.size());
  Fd lock(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const socklen_t size = offsetof(sockaddr_un, sun_path) + 1 + name.size();
  if (lock && bind(lock.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0) {
    lock.reset();
  }
  return lock;
}

PortRange rangeOfBlock(int block) {
  return {static_cast<std::uint16_t>(kFirstPort + block * kBlockSize), kBlockSize};
}

PortClaim claimGiven(const PortRange& given) {
  PortClaim claim{given, {}};
  for (int block = 0; block < kBlocks; ++block) {
    const int first = rangeOfBlock(block).first;
    if (first < given.first + given.count && given.first < first + kBlockSize) {
      claim.locks.push_back(lockBlock(block));
    }
  }
  return claim;
}

}  // namespace

PortClaim claimPorts(const Layout& layout, const std::optional<PortRange>& given) {
  if (given) {
    return claimGiven(*given);
  }
  // New nodes spread out, so that few take the range of a daemon that is restarting.
  std::size_t start = std::hash<std::string>()(layout.root()) % kBlocks;
  const std::int64_t last = leadingNumber(readFile(layout.ports()).value_or("")).value_or(0);
  if (last >= kFirstPort) {
    start = (last - kFirstPort) / kBlockSize;
  }
  for (std::size_t step = 0; step < kBlocks; ++step) {
    const int block = static_cast<int>((start + step) % kBlocks);
    if (Fd lock = lockBlock(block)) {
      PortClaim claim{rangeOfBlock(block), {}};
      claim.locks.push_back(std::move(lock));
      // On a full disk the range is only not remembered.
      if (claim.range.first != last) {
        publishFile(layout.ports(), concat(claim.range.first, "\n"), geteuid());
      }
      return claim;
    }
  }
  spdlog::warn(
      "other Rota daemons of this host have all {} ranges of ports, so this node takes no job that "
      "needs a port; give it --ports FIRST-LAST",
      kBlocks);
  return {};
}

}  // namespace rota::local
