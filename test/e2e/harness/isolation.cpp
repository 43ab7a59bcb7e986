#include "test/e2e/harness/isolation.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

namespace rota::e2e {

Isolation::Isolation(std::string_view host)
    : network_(local::openFile("/proc/thread-self/ns/net", O_RDONLY)),
      name_(local::openFile("/proc/thread-self/ns/uts", O_RDONLY)) {
  if (unshare(CLONE_NEWNET | CLONE_NEWUTS) != 0) {
    network_.reset();
    return;
  }
  const local::Fd control(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq loopback{};
  std::string_view("lo").copy(loopback.ifr_name, IFNAMSIZ);
  loopback.ifr_flags = IFF_UP;
  if (ioctl(control.get(), SIOCSIFFLAGS, &loopback) != 0 ||
      sethostname(host.data(), host.size()) != 0) {
    local::throwErrno("set up the test's network");
  }
}

Isolation::~Isolation() {
  if (network_) {
    setns(network_.get(), CLONE_NEWNET);
    setns(name_.get(), CLONE_NEWUTS);
  }
}

}  // namespace rota::e2e
