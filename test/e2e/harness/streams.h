#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include "test/e2e/harness/fixture.h"
#include "test/e2e/harness/terminal.h"

namespace rota::e2e {

/// Runs `rota` at a terminal, or on files and pipes of the working directory.
template <typename Fixture>
class WithStreams : public Fixture {
 protected:
  Child at(const Terminal& terminal, const Words& arguments) const {
    return Child(terminal.seat(this->invocation(Words{"rota"} + arguments)));
  }

  Child fedWith(const std::string& file, const Words& arguments) const {
    Invocation fed = this->invocation(Words{"rota"} + arguments);
    fed.input = this->work / file;
    return Child(std::move(fed));
  }

  /// Opened for both directions, so that neither end waits for the other.
  local::Fd makePipe(const std::string& name) const {
    EXPECT_EQ(mkfifo((this->work / name).c_str(), 0666), 0);
    return local::openFile(this->work / name, O_RDWR);
  }

  static std::string everyByte(std::size_t size) {
    std::string bytes(size, '\0');
    for (std::size_t at = 0; at < size; ++at) {
      bytes[at] = static_cast<char>(at ^ at >> 8 ^ at >> 16);
    }
    return bytes;
  }

  /// What a user does at any shell. It ends with code 7.
  static void useShell(Terminal& terminal) {
    until("raw mode", [&] { return terminal.isRaw(); });
    terminal.type("echo \"<$(stty size) $TERM $ROTA_ROLE>\"; test -O $(tty) && echo o''wn\r");
    terminal.await("<30 100 vt100 worker>\r\n");
    terminal.await("own\r\n");
    terminal.type(
        "sh -c 'trap \"stty size\" WINCH; echo re\"\"ady; while :; do sleep 0.01; done'\r");
    terminal.await("ready\r\n");
    terminal.resize(41, 123);
    terminal.await("41 123\r\n");
    terminal.type("\x03");
    terminal.await("^C");
    terminal.type("echo code $?; exit 7\r");
    terminal.await("code 130\r\n");
  }
};

}  // namespace rota::e2e
