#pragma once

#include <kj/io.h>

#include "rpc/server/timer.h"

namespace rota {

/// Hands out a listening socket's connections, which do not block.
class Acceptor {
 public:
  Acceptor(uv_loop_t* loop, kj::AutoCloseFd socket, std::function<void(kj::AutoCloseFd)> take);

  /// While it is held, connections wait in the kernel.
  void hold(bool held);

 private:
  void listen();
  void accept();

  kj::AutoCloseFd socket_;
  std::function<void(kj::AutoCloseFd)> take_;
  UvHandle<uv_poll_t> poll_;
  Timer pause_;
  bool held_ = false;
};

}  // namespace rota
