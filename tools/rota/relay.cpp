#include "tools/rota/relay.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>

#include "tools/rota/local_terminal.h"

namespace rota {
namespace {

constexpr std::size_t kInputChunk = std::size_t{256} << 10;
constexpr std::size_t kKeptInput = std::size_t{1} << 20;

bool hasInput() {
  pollfd source{STDIN_FILENO, POLLIN, 0};
  return poll(&source, 1, 0) > 0;
}

}  // namespace

std::vector<Flag> interactionFlags(Interaction& interaction) {
  return {{"-i,--interactive", "", "Pass standard input on", into(interaction.input)},
          {"-t,--tty", "", "Give the program a terminal", into(interaction.terminal)}};
}

void printStreams(std::string_view out, std::string_view err) {
  if (out.empty() && err.empty()) {
    return;
  }
  if (!(std::cout << out << std::flush)) {
    // checkOutput() may end the process at once.
    RawMode::leave();
    checkOutput();
  }
  std::cerr << err;
}

Relay::Relay(Interaction interaction)
    : interaction_(interaction),
      typed_(isatty(STDIN_FILENO) == 1),
      inputEnded_(!interaction.input || fcntl(STDIN_FILENO, F_GETFD) < 0) {
  if (interaction.input && interaction.terminal && !typed_) {
    throw ProgramError(kExitUsage, "-it needs a terminal, and standard input is none",
                       "Use -i alone to pass on a file or a pipe.");
  }
}

SessionRequest Relay::request() const {
  if (!interaction_.terminal) {
    return {};
  }
  const char* term = std::getenv("TERM");  // NOLINT(concurrency-mt-unsafe)
  return {.terminal = windowSize(), .term = term != nullptr ? term : ""};
}

SessionOutput Relay::runCommand(ClientSession& session) {
  sent_ = 0;
  return run(session, true, [](const SessionOutput& /*output*/) {});
}

SessionOutput Relay::runAttached(ClientSession& session,
                                 const std::function<void(const StreamOffsets&)>& attached,
                                 OutputCursor& printed) {
  sent_.reset();
  return run(session, false, [&](const SessionOutput& output) {
    if (output.attachedAt) {
      attached(*output.attachedAt);
      resumeAt(output.attachedAt->input);
    }
    printed.outOffset += std::ssize(output.out);
    printed.errOffset += std::ssize(output.err);
  });
}

void Relay::startOver() {
  if (typed_) {
    kept_.clear();
    keptFrom_ = 0;
  }
}

void Relay::resumeAt(std::int64_t offset) {
  if (offset < keptFrom_ && !typed_) {
    throw ProgramError(kExitFailed,
                       "the pod has started again, and its input cannot be read a second time",
                       "Only the first 1Mi is kept for that. Have the job read a file instead.");
  }
  // Another client may have given it input too.
  if (offset < keptFrom_ || offset > keptFrom_ + std::ssize(kept_)) {
    kept_.clear();
    keptFrom_ = offset;
  }
  sent_ = offset;
}

SessionOutput Relay::run(ClientSession& session, bool isCommand,
                         const std::function<void(const SessionOutput&)>& before) {
  const bool isRaw = interaction_.input && interaction_.terminal;
  const SignalInbox signals(isCommand && !isRaw);
  std::optional<RawMode> raw;
  if (isRaw) {
    raw.emplace();
  }
  if (interaction_.terminal) {
    session.send({.resize = windowSize()});
  }
  endSent_ = false;
  while (true) {
    while (const auto signal = signals.take()) {
      session.send(*signal == SIGINT ? SessionInput{.signal = "INT"}
                                     : SessionInput{.resize = windowSize()});
    }
    const std::array sources{signals.fd(), STDIN_FILENO};
    if (auto output = session.wait(std::span(sources).first(feed(session) ? 2 : 1))) {
      before(*output);
      printStreams(output->out, output->err);
      if (output->exitCode || !output->problem.empty()) {
        return *output;
      }
    }
  }
}

/// Returns whether it waits for standard input.
bool Relay::feed(ClientSession& session) {
  if (!sent_ || endSent_ || !session.hasRoom()) {
    return false;
  }
  if (*sent_ == keptFrom_ + std::ssize(kept_) && !inputEnded_ && hasInput()) {
    readInput();
  }
  if (std::string data = kept_.substr(*sent_ - keptFrom_, kInputChunk); !data.empty()) {
    *sent_ += std::ssize(data);
    session.send({.data = std::move(data)});
    return false;
  }
  if (inputEnded_) {
    endSent_ = true;
    session.send({.end = true});
  }
  return !inputEnded_;
}

/// The program has had all that is kept.
void Relay::readInput() {
  static std::array<char, kInputChunk> buffer;
  const ssize_t count = ::read(STDIN_FILENO, buffer.data(), buffer.size());
  // EIO is a terminal that has hung up.
  if (count < 0 && errno != EAGAIN && errno != EIO) {
    throw std::system_error(errno, std::generic_category(), "cannot read standard input");
  }
  if (count <= 0) {
    inputEnded_ = count == 0 || errno == EIO;
    return;
  }
  if (kept_.size() >= kKeptInput) {
    keptFrom_ += std::ssize(kept_);
    kept_.clear();
  }
  kept_.append(buffer.data(), count);
}

}  // namespace rota
