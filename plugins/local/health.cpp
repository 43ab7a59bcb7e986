#include "plugins/local/health.h"

#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/wording.h"
#include "plugins/local/common/protocol.h"

namespace rota::local {

using namespace std::chrono_literals;

struct Health::Checker {
  explicit Checker(Health& health)
      : process(health.shim_,
                {kCheckerProtocol, concat(health.settings_.timeout), health.settings_.command},
                SOCK_SEQPACKET),
        poll(health.loop_, process.socket(), [&health] { health.takeResult(); }) {}
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;

  // It gets a moment to kill a command that is running.
  ~Checker() {
    shutdown(process.socket(), SHUT_WR);
    pollfd hangUp{process.socket(), 0, 0};
    ::poll(&hangUp, 1, 1000);
  }

  Helper process;
  Poll poll;
};

Health::Health(uv_loop_s* loop, LocalLauncher::Health settings, Path shim, const Layout& layout,
               std::function<void()> changed)
    : loop_(loop),
      settings_(std::move(settings)),
      shim_(std::move(shim)),
      file_(layout.healthProblem()),
      changed_(std::move(changed)),
      next_(loop, [this] { begin(); }) {
  if (!hasCommand()) {
    remember();
    return;
  }
  checker_ = std::make_unique<Checker>(*this);
  problem_ = readFile(file_).value_or("");
  if (!problem_.empty()) {
    next_.start(0ms);
  }
}

Health::~Health() = default;

void Health::checkBeforeLaunch(Answer answer) {
  if (running_ && forNext_.empty()) {
    forThis_.push_back(std::move(answer));
  } else {
    checkAfterFailure(std::move(answer));
  }
}

void Health::checkAfterFailure(Answer answer) {
  forNext_.push_back(std::move(answer));
  if (!running_) {
    next_.start(0ms);
  }
}

void Health::begin() {
  running_ = true;
  forThis_ = std::exchange(forNext_, {});
  try {
    if (!checker_) {
      checker_ = std::make_unique<Checker>(*this);
    }
  } catch (const std::system_error& error) {
    finish(concat("the health command did not run: ", error.what()));
    return;
  }
  // If the checker is dead, takeResult() will see that.
  send(checker_->process.socket(), &kCheckMark, 1, MSG_NOSIGNAL);
}

void Health::takeResult() {
  std::array<char, 1024> packet{};
  const ssize_t size = recv(checker_->process.socket(), packet.data(), packet.size(), 0);
  if (size > 0) {
    finish(std::string(packet.data() + 1, size - 1));
  } else if (size == 0 || errno != EAGAIN) {
    checker_.reset();
    if (running_) {
      finish("the health command's supervisor was killed");
    }
  }
}

void Health::finish(const std::string& problem) {
  running_ = false;
  // A new wording alone is no change: a line with the time in it would fill the log.
  if (problem.empty() != problem_.empty()) {
    problem_ = problem;
    if (problem.empty()) {
      spdlog::info("this node is healthy again");
    } else {
      spdlog::warn("this node takes no work, since {}", problem);
    }
    remember();
    changed_();
  }
  if (!forNext_.empty()) {
    next_.start(0ms);
  } else if (!problem.empty()) {
    next_.start(std::chrono::ceil<std::chrono::milliseconds>(
        std::chrono::microseconds(settings_.interval)));
  }
  for (const Answer& answer : std::exchange(forThis_, {})) {
    answer(problem);
  }
}

/// If the disk refuses, the next launcher learns of the problem from its first launch.
void Health::remember() const {
  if (problem_.empty()) {
    unlink(file_.c_str());
  } else {
    publishFile(file_, problem_, geteuid());
  }
}

}  // namespace rota::local
