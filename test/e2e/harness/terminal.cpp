#include "test/e2e/harness/terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <cstdlib>

namespace rota::e2e {

Terminal::Terminal() : near_(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK)) {
  if (!near_ || unlockpt(near_.get()) != 0) {
    local::throwErrno("make a terminal");
  }
  path_ = ptsname(near_.get());
  far_ = local::openFile(path_, O_RDWR | O_NOCTTY);
  resize(30, 100);
}

Invocation Terminal::seat(Invocation invocation) const {
  invocation.words = Words{"/usr/bin/setsid", "--ctty"} + invocation.words;
  invocation.input = invocation.output = path_;
  invocation.env["TERM"] = "vt100";
  return invocation;
}

void Terminal::type(const std::string& keys) const {
  if (!local::writeAll(near_, keys)) {
    local::throwErrno("type");
  }
}

void Terminal::resize(unsigned short rows, unsigned short columns) const {
  const winsize size{rows, columns, 0, 0};
  ioctl(near_.get(), TIOCSWINSZ, &size);
}

bool Terminal::isRaw() const {
  termios mode{};
  tcgetattr(far_.get(), &mode);
  return (mode.c_lflag & (ICANON | ECHO | ISIG)) == 0;
}

std::string Terminal::await(const std::string& text) {
  try {
    until("\"" + text + "\" on the terminal", [&] {
      std::array<char, 4096> buffer{};
      while (screen_.find(text) == std::string::npos) {
        const ssize_t count = read(near_.get(), buffer.data(), buffer.size());
        if (count <= 0) {
          return false;
        }
        screen_.append(buffer.data(), count);
      }
      return true;
    });
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(error.what() + (", which shows:\n" + screen_.substr(0, 4096)));
  }
  std::string before = screen_.substr(0, screen_.find(text));
  screen_.erase(0, before.size() + text.size());
  return before;
}

}  // namespace rota::e2e
