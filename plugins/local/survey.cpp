#include "plugins/local/survey.h"

#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <climits>

#include "plugins/local/common/protocol.h"

namespace rota::local {
namespace {

constexpr int kProbePatienceMilliseconds = 1000;
constexpr std::chrono::seconds kPartialReportDelay{2};
constexpr std::chrono::seconds kSurveyInterval{30};

/// Empty at the end.
std::string packetFrom(const Helper& helper) {
  std::array<char, PATH_MAX> packet{};
  const ssize_t size = recv(helper.socket(), packet.data(), packet.size(), MSG_DONTWAIT);
  return {packet.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

}  // namespace

StorageProbe::StorageProbe(uv_loop_s* loop, const Path& shim, std::function<void()> late)
    : late_(std::move(late)),
      process_(std::in_place, shim, std::vector<std::string>{kProbeProtocol}, SOCK_SEQPACKET) {
  pollfd source{process_->socket(), POLLIN, 0};
  while (process_ && poll(&source, 1, kProbePatienceMilliseconds) > 0) {
    takeAnswer();
  }
  if (process_) {
    spdlog::warn("this node offers no mounts until a trial of one has ended");
    poll_.emplace(loop, process_->socket(), [this] {
      takeAnswer();
      if (!process_) {
        late_();
      }
    });
  }
}

void StorageProbe::takeAnswer() {
  const std::string answer = packetFrom(*process_);
  if (answer.empty()) {
    poll_.reset();
    process_.reset();
  } else if (const std::size_t space = answer.find(' '); space == std::string::npos) {
    features_.push_back(answer);
  } else {
    spdlog::info("this node lacks the feature {}:{}", answer.substr(0, space),
                 answer.substr(space));
  }
}

struct PathSurvey::Look {
  Look(PathSurvey& survey, std::vector<std::string> arguments)
      : process(survey.shim_, std::move(arguments), SOCK_SEQPACKET),
        poll(survey.loop_, process.socket(), [&survey] { survey.takeAnswer(); }),
        slow(survey.loop_, [&survey] { survey.report(); }) {}

  Helper process;
  Poll poll;
  Timer slow;
  std::set<std::string> seen;
};

PathSurvey::PathSurvey(uv_loop_s* loop, Path shim,
                       std::function<void(std::vector<std::string>)> found)
    : loop_(loop),
      shim_(std::move(shim)),
      found_(std::move(found)),
      next_(loop, [this] { begin(); }) {}

PathSurvey::~PathSurvey() = default;

void PathSurvey::watch(std::vector<std::string> paths) {
  paths_ = std::move(paths);
  std::erase_if(existing_, [&](const auto& path) { return std::ranges::count(paths_, path) == 0; });
  look_.reset();
  next_.start({});
}

void PathSurvey::begin() {
  if (paths_.empty()) {
    report();
    return;
  }
  // A file system may be mounted, or its server die, at any time.
  next_.start(kSurveyInterval);
  std::vector<std::string> arguments = paths_;
  arguments.insert(arguments.begin(), kSurveyProtocol);
  try {
    look_ = std::make_unique<Look>(*this, std::move(arguments));
    look_->slow.start(kPartialReportDelay);
  } catch (const std::system_error& error) {
    spdlog::warn("this node's host paths are not surveyed: {}", error.what());
  }
}

/// A path that was there counts until a look has given up on it.
void PathSurvey::takeAnswer() {
  if (const std::string path = packetFrom(look_->process); !path.empty()) {
    look_->seen.insert(path);
    existing_.insert(path);
    return;
  }
  existing_ = std::move(look_->seen);
  look_.reset();
  report();
}

void PathSurvey::report() const { found_({existing_.begin(), existing_.end()}); }

}  // namespace rota::local
