#pragma once

#include "plugins/local/common/posix.h"

namespace rota::e2e {

/// While it lives, programs that this thread starts have loopback alone, and this host name.
/// Without root it does nothing.
class Isolation {
 public:
  explicit Isolation(std::string_view host);
  Isolation(const Isolation&) = delete;
  Isolation& operator=(const Isolation&) = delete;
  ~Isolation();

 private:
  local::Fd network_;
  local::Fd name_;
};

}  // namespace rota::e2e
