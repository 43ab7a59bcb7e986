#include "plugins/local/shim/streams.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <cstdlib>

namespace rota::local {
namespace {

/// More than Linux buffers in one.
constexpr int kTerminalBytes = 128 << 10;

void resize(const Fd& terminal, WindowSize window) {
  const winsize size{window.rows, window.columns, 0, 0};
  ioctl(terminal.get(), TIOCSWINSZ, &size);
}

}  // namespace

Streams::Streams(InputKind input, WindowSize window, uid_t owner) : input_(input) {
  if (isTerminal()) {
    openTerminal(window, owner);
  } else {
    openPipes(owner);
  }
}

void Streams::openPipes(uid_t owner) {
  const auto keep = [owner](Fd near) {
    // Only a pipe's owner may open it again as /dev/stdout.
    if (fchown(near.get(), owner, -1) != 0 || fcntl(near.get(), F_SETFL, O_NONBLOCK) != 0) {
      throwErrno("prepare the pod's pipes");
    }
    return near;
  };
  if (takesInput()) {
    Pipe pipe;
    sink_ = keep(std::move(pipe.writer));
    ends_[STDIN_FILENO] = std::move(pipe.reader);
  }
  for (const Name stream : {kOut, kErr}) {
    Pipe pipe;
    sources_.at(stream) = keep(std::move(pipe.reader));
    ends_.at(STDOUT_FILENO + stream) = std::move(pipe.writer);
  }
}

void Streams::openTerminal(WindowSize window, uid_t owner) {
  constexpr int kFlags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  sink_ = Fd(posix_openpt(kFlags | O_NONBLOCK));
  if (!sink_ || unlockpt(sink_.get()) != 0) {
    throwErrno("make a terminal");
  }
  terminal_ = Fd(ioctl(sink_.get(), TIOCGPTPEER, kFlags));
  sources_[kOut] = Fd(fcntl(sink_.get(), F_DUPFD_CLOEXEC, 0));
  termios mode{};
  if (!terminal_ || !sources_[kOut] || fchown(terminal_.get(), owner, -1) != 0 ||
      tcgetattr(terminal_.get(), &mode) != 0) {
    throwErrno("prepare a terminal");
  }
  mode.c_iflag |= IUTF8;
  tcsetattr(terminal_.get(), TCSANOW, &mode);
  resize(sink_, window);
}

Streams::Ends Streams::ends() const {
  if (isTerminal()) {
    return {terminal_.get(), terminal_.get(), terminal_.get(), true};
  }
  return {ends_[0].get(), ends_[1].get(), ends_[2].get()};
}

void Streams::closeEnds() {
  for (Fd& end : ends_) {
    end.reset();
  }
}

std::string_view Streams::read(Name stream) {
  // Static, so that a quiet pod's shim never touches its pages.
  static std::array<char, std::size_t{64} << 10> buffer;
  const ssize_t count = ::read(source(stream), buffer.data(), buffer.size());
  if (count == 0 || (count < 0 && errno != EAGAIN)) {
    sources_.at(stream).reset();
  }
  if (count <= 0) {
    return {};
  }
  (stream == kOut ? offsets_.out : offsets_.err) += count;
  return {buffer.data(), static_cast<std::size_t>(count)};
}

void Streams::drain(const std::function<void(Name, std::string_view)>& take) {
  for (const Name stream : {kOut, kErr}) {
    int left = kTerminalBytes;
    if (!isTerminal() && ioctl(source(stream), FIONREAD, &left) != 0) {
      continue;
    }
    for (std::string_view bytes; left > 0 && !(bytes = read(stream)).empty();) {
      take(stream, bytes);
      left -= static_cast<int>(bytes.size());
    }
  }
}

void Streams::give(const SessionInput& input) {
  if (input.resize && isTerminal()) {
    resize(sink_, *input.resize);
  }
  offsets_.input += std::ssize(input.data);
  waiting_ += input.data;
  // A terminal has no end but a hang-up.
  inputEnded_ = inputEnded_ || (input.end && !isTerminal());
  flush();
}

void Streams::flush() {
  if (!waiting_.empty()) {
    const ssize_t count = write(sink_.get(), waiting_.data(), waiting_.size());
    if (count >= 0) {
      waiting_.erase(0, count);
    } else if (errno != EAGAIN) {
      waiting_.clear();  // The process has closed its input.
    }
  }
  if (inputEnded_ && waiting_.empty()) {
    sink_.reset();
  }
}

}  // namespace rota::local
