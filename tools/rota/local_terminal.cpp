#include "tools/rota/local_terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <system_error>
#include <utility>

namespace rota {
namespace {

/// All that the signal handlers use.
struct HandlerState {
  termios cooked;
  termios raw;
  bool isRaw;
  int inbox;
};

HandlerState& handlerState() {
  static HandlerState state;
  return state;
}

void setMode(const termios& mode) {
  const int error = errno;
  tcsetattr(STDIN_FILENO, TCSANOW, &mode);
  errno = error;
}

void restoreAndDie(int signal) {
  setMode(handlerState().cooked);
  std::ignore = raise(signal);
}

void postSignal(int signal) {
  const int error = errno;
  const auto byte = static_cast<char>(signal);
  std::ignore = write(handlerState().inbox, &byte, 1);
  errno = error;
}

}  // namespace

WindowSize windowSize() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (winsize size{}; ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_row > 0) {
      return {size.ws_row, size.ws_col};
    }
  }
  return {24, 80};
}

SignalHandlers::~SignalHandlers() {
  for (const auto& [signal, action] : earlier_) {
    sigaction(signal, &action, nullptr);
  }
}

void SignalHandlers::add(int signal, void (*handler)(int), unsigned flags) {
  struct sigaction action{};
  if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) {
    return;
  }
  earlier_.emplace_back(signal, action);
  action = {};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(SA_RESTART | flags);
  sigaction(signal, &action, nullptr);
}

RawMode::RawMode() {
  HandlerState& state = handlerState();
  if (tcgetattr(STDIN_FILENO, &state.cooked) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot use the terminal");
  }
  state.raw = state.cooked;
  cfmakeraw(&state.raw);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR2, SIGXCPU, SIGXFSZ,
                           SIGABRT, SIGSEGV, SIGBUS}) {
    handlers_.add(signal, restoreAndDie, SA_RESETHAND);
  }
  // The shell sets its own mode while this process is suspended.
  handlers_.add(SIGCONT, [](int) { setMode(handlerState().raw); });
  state.isRaw = true;
  setMode(state.raw);
}

RawMode::~RawMode() { leave(); }

void RawMode::leave() {
  if (std::exchange(handlerState().isRaw, false)) {
    setMode(handlerState().cooked);
  }
}

SignalInbox::SignalInbox(bool interrupt) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  }
  reader_ = ends[0];
  handlerState().inbox = ends[1];
  handlers_.add(SIGWINCH, postSignal);
  if (interrupt) {
    handlers_.add(SIGINT, postSignal, SA_RESETHAND);
  }
}

SignalInbox::~SignalInbox() {
  close(std::exchange(handlerState().inbox, -1));
  close(reader_);
}

std::optional<int> SignalInbox::take() const {
  char signal = 0;
  return ::read(reader_, &signal, 1) == 1 ? std::optional<int>(signal) : std::nullopt;
}

}  // namespace rota
