#include "tools/rota/attachment.h"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <thread>

#include "core/kubernetes.h"
#include "core/spec.h"
#include "core/wording.h"
#include "tools/rota/job_flags.h"
#include "tools/rota/job_output.h"
#include "tools/rota/local_terminal.h"

namespace rota {
namespace {

constexpr std::chrono::milliseconds kAttachInterval{100};

/// Each try is a request to the API server, and one of that to the node.
constexpr std::chrono::milliseconds kContainerAttachInterval{500};

/// Fewer are usual: a pod that is just ending takes no session.
constexpr int kFailuresToTell = 20;

constexpr const char* kShellOfImage = R"x(exec "${SHELL:-$(command -v bash || echo /bin/sh)}")x";

class Attachment {
 public:
  Attachment(Client& client, JobId job, const JobSpec& spec, Relay& relay)
      : client_(client),
        job_(job),
        role_(leadRole(spec).name),
        inImage_(hasImage(spec)),
        onlyFeeds_(inImage_ && spec.input == InputKind::pipe),
        relay_(relay) {}

  void run() {
    for (bool wait = false; !jobEnded_ || !attempts_.empty();) {
      while (takeEvents(std::exchange(wait, false))) {
      }
      if (attempts_.empty()) {
        wait = true;
        continue;
      }
      LeadAttempt& attempt = attempts_.front();
      if (attempt.ended) {
        finish(attempt);
      } else if (attempt.started && !attempt.printedAll) {
        attach(attempt);
      } else {
        wait = true;
      }
    }
  }

 private:
  struct LeadAttempt {
    OutputCursor printed;
    bool started = false;
    bool ended = false;
    bool printedAll = false;
    bool wasAttached = false;
    bool leftTheLog = false;  // A container's terminal has been shown, which its log differs from.
  };

  void attachedToContainer(LeadAttempt& attempt) {
    if (!std::exchange(attempt.wasAttached, true)) {
      printLog(attempt, kAll);
    }
    relay_.startOver();
  }

  /// Returns the problem, or nothing if that is the end of the program or of its input.
  std::string afterContainerSession(LeadAttempt& attempt, const std::string& problem) {
    if (!onlyFeeds_ || !attempt.wasAttached || problem.empty()) {
      return problem;
    }
    if (!relay_.hasSentAll()) {
      throw ProgramError(kExitFailed, concat("the input of job ", job_, " was cut off: ", problem),
                         "Kubernetes cannot open it again. Have the job read a file instead.");
    }
    return "";
  }

  void attach(LeadAttempt& attempt) {
    SessionRequest request = relay_.request();
    request.key = attempt.printed.key;
    request.attach = true;
    std::string problem;
    // On Kubernetes, the session's output is not a part of the log.
    OutputCursor shown;
    try {
      ClientSession session = client_.openSession(request);
      const auto attached = [&](const StreamOffsets& offsets) {
        if (inImage_) {
          attachedToContainer(attempt);
          return;
        }
        failures_ = 0;
        printLog(attempt, offsets);
        // The log may have been cut.
        attempt.printed.outOffset = offsets.out;
        attempt.printed.errOffset = offsets.err;
      };
      problem = relay_.runAttached(session, attached, inImage_ ? shown : attempt.printed).problem;
    } catch (const Unreachable& error) {
      problem = error.what();
    } catch (const Refused& error) {
      problem = error.what();
    }
    // The API server takes an attachment before it knows whether the node does.
    if (shown.outOffset > 0) {
      attempt.leftTheLog = true;
      failures_ = 0;
    }
    problem = afterContainerSession(attempt, problem);
    attempt.printedAll = problem.empty();
    if (attempt.printedAll) {
      return;
    }
    if (++failures_ == kFailuresToTell) {
      printWarning(concat("cannot attach to job ", job_, ": ", problem, "; trying again"));
    }
    printLog(attempt, kAll);
    std::this_thread::sleep_for(inImage_ ? kContainerAttachInterval : kAttachInterval);
  }

  void finish(LeadAttempt& attempt) {
    const std::string problem = attempt.printedAll && !inImage_ ? "" : printLog(attempt, kAll);
    if (!problem.empty()) {
      printWarning(concat("cannot read the last output of job ", job_, ": ", problem));
    }
    attempts_.pop_front();
    relay_.startOver();
  }

  /// Returns the problem, if there is one.
  std::string printLog(LeadAttempt& attempt, const StreamOffsets& until) {
    if (onlyFeeds_ || attempt.leftTheLog) {
      return "";
    }
    OutputCursor& printed = attempt.printed;
    const auto cut = [](const std::string& bytes, std::int64_t& offset, std::int64_t end) {
      const std::int64_t count = std::clamp<std::int64_t>(end - offset, 0, std::ssize(bytes));
      offset += count;
      return std::string_view(bytes).substr(0, count);
    };
    while (printed.outOffset < until.out || printed.errOffset < until.err) {
      const OutputChunk chunk = client_.output({job_, {printed}}).outputs.at(0).chunk;
      const std::string_view out = cut(chunk.out, printed.outOffset, until.out);
      const std::string_view err = cut(chunk.err, printed.errOffset, until.err);
      printStreams(out, err);
      if (!chunk.more || (out.empty() && err.empty())) {
        return chunk.problem;
      }
    }
    return "";
  }

  bool takeEvents(bool wait) {
    const WatchReply reply = client_.watch({.after = position_, .job = job_, .wait = wait});
    position_ = reply.position;
    for (const Event& event : reply.events) {
      std::visit([this](const auto& body) { on(body); }, event.body);
    }
    return !reply.events.empty();
  }

  bool isLead(const auto& pod) const { return pod.role == role_ && pod.index == 0; }

  void on(const auto& /*other*/) {}
  void on(const JobEnded& /*event*/) { jobEnded_ = true; }
  void on(const JobRetried& /*event*/) { jobEnded_ = false; }

  void on(const GangPlaced& event) {
    for (const Placement& pod : event.pods) {
      if (isLead(pod)) {
        const AttemptKey key{event.epoch, job_, event.task, pod.role, pod.index, event.attempt};
        attempts_.push_back({{.key = key, .node = pod.booking.node}});
      }
    }
  }

  void on(const AttemptStarted& event) {
    if (isLead(event) && !attempts_.empty()) {
      attempts_.back().started = true;
    }
  }

  void on(const AttemptEnded& event) {
    if (isLead(event) && !attempts_.empty()) {
      attempts_.back().ended = true;
    }
  }

  static constexpr StreamOffsets kAll{0, INT64_MAX, INT64_MAX};

  Client& client_;
  JobId job_;
  std::string role_;
  bool inImage_;
  bool onlyFeeds_;
  Relay& relay_;
  Position position_ = 0;
  std::deque<LeadAttempt> attempts_;
  bool jobEnded_ = false;
  int failures_ = 0;
};

/// A container's output cannot be joined to its log without a gap, so all of it is read there.
void feedAndFollow(Client& client, const Client::Options& options, JobId job, const JobSpec& spec,
                   Relay& relay) {
  // Neither thread can stop the other. The job is attached, and so ends with this process.
  const auto orExit = [](const std::function<void()>& work) {
    try {
      work();
    } catch (const ProgramError& error) {
      printError(error.what(), error.hint);
      std::_Exit(error.exitCode);
    } catch (const std::exception& error) {
      printError(error.what());
      std::_Exit(kExitFailed);
    }
  };
  const std::jthread feeder(orExit, [&] {
    Client own(options);
    Attachment(own, job, spec, relay).run();
  });
  orExit([&] {
    printOutput(client, {.job = job, .pod = podName(leadRole(spec).name, 0), .follow = true});
  });
}

}  // namespace

ReadJob interactiveJobFrom(JobSource source, Interaction interaction) {
  const bool isShell = interaction.any() && source.fileName.empty() && source.command.empty();
  if (isShell) {
    const char* shell = std::getenv("SHELL");  // NOLINT(concurrency-mt-unsafe)
    source.command = {shell != nullptr && *shell != '\0' ? shell : "/bin/sh"};
  }
  ReadJob job = jobFrom(std::move(source));
  if (isShell && hasImage(job.spec)) {
    job.spec.roles.front().command = {"/bin/sh", "-c", kShellOfImage};
  }
  if (interaction.any()) {
    job.spec.input = interaction.terminal ? InputKind::terminal : InputKind::pipe;
  }
  // An interactive shell ignores TERM, and would sit out its grace.
  if (isShell && interaction.terminal && job.spec.stop.signal == "TERM") {
    job.spec.stop.signal = "HUP";
  }
  return job;
}

void passTerminal(SubmitRequest& request) {
  JobSpec& spec = request.jobs.at(0).spec;
  if (spec.input != InputKind::terminal) {
    return;
  }
  const char* term = std::getenv("TERM");  // NOLINT(concurrency-mt-unsafe)
  if (!hasImage(spec)) {
    const WindowSize size = windowSize();
    // The shim reads it, and keeps it from the program.
    request.inherited.env.push_back({"ROTA_TERMINAL_SIZE", concat(size.rows, "x", size.columns)});
  } else if (term != nullptr && std::ranges::count(spec.env, "TERM", &Variable::name) == 0) {
    spec.env.push_back({"TERM", term});
  }
}

void attachToJob(Client& client, const Client::Options& options, JobId job, const JobSpec& spec,
                 Relay& relay) {
  if (hasImage(spec) && spec.input == InputKind::pipe) {
    feedAndFollow(client, options, job, spec, relay);
  } else {
    Attachment(client, job, spec, relay).run();
  }
}

}  // namespace rota
