#include "tools/rota/attachment.h"

#include <cstdlib>
#include <deque>
#include <thread>

#include "core/spec.h"
#include "core/wording.h"
#include "tools/rota/job_flags.h"
#include "tools/rota/local_terminal.h"

namespace rota {
namespace {

constexpr std::chrono::milliseconds kAttachInterval{100};

/// Fewer are usual: a pod that is just ending takes no session.
constexpr int kFailuresToTell = 20;

class Attachment {
 public:
  Attachment(Client& client, JobId job, const JobSpec& spec, Relay& relay)
      : client_(client), job_(job), role_(leadRole(spec).name), relay_(relay) {}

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
  };

  void attach(LeadAttempt& attempt) {
    SessionRequest request = relay_.request();
    request.key = attempt.printed.key;
    request.attach = true;
    std::string problem;
    try {
      ClientSession session = client_.openSession(request);
      const auto attached = [&](const StreamOffsets& offsets) {
        failures_ = 0;
        printLog(attempt.printed, offsets);
        // The log may have been cut.
        attempt.printed.outOffset = offsets.out;
        attempt.printed.errOffset = offsets.err;
      };
      problem = relay_.runAttached(session, attached, attempt.printed).problem;
    } catch (const Unreachable& error) {
      problem = error.what();
    } catch (const Refused& error) {
      problem = error.what();
    }
    attempt.printedAll = problem.empty();
    if (attempt.printedAll) {
      return;
    }
    if (++failures_ == kFailuresToTell) {
      printWarning(concat("cannot attach to job ", job_, ": ", problem, "; trying again"));
    }
    printLog(attempt.printed, kAll);
    std::this_thread::sleep_for(kAttachInterval);
  }

  void finish(LeadAttempt& attempt) {
    const std::string problem = attempt.printedAll ? "" : printLog(attempt.printed, kAll);
    if (!problem.empty()) {
      printWarning(concat("cannot read the last output of job ", job_, ": ", problem));
    }
    attempts_.pop_front();
    relay_.startOver();
  }

  /// Returns the problem, if there is one.
  std::string printLog(OutputCursor& printed, const StreamOffsets& until) {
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
  Relay& relay_;
  Position position_ = 0;
  std::deque<LeadAttempt> attempts_;
  bool jobEnded_ = false;
  int failures_ = 0;
};

}  // namespace

ReadJob interactiveJobFrom(JobSource source, Interaction interaction) {
  const bool isShell = interaction.any() && source.fileName.empty() && source.command.empty();
  if (isShell) {
    const char* shell = std::getenv("SHELL");  // NOLINT(concurrency-mt-unsafe)
    source.command = {shell != nullptr && *shell != '\0' ? shell : "/bin/sh"};
  }
  ReadJob job = jobFrom(std::move(source));
  if (interaction.any()) {
    job.spec.input = interaction.terminal ? InputKind::terminal : InputKind::pipe;
  }
  // An interactive shell ignores TERM, and would sit out its grace.
  if (isShell && interaction.terminal && job.spec.stop.signal == "TERM") {
    job.spec.stop.signal = "HUP";
  }
  return job;
}

void passWindowSize(SubmitRequest& request) {
  if (request.jobs.at(0).spec.input == InputKind::terminal) {
    const WindowSize size = windowSize();
    // The shim reads it, and keeps it from the program.
    request.inherited.env.push_back({"ROTA_TERMINAL_SIZE", concat(size.rows, "x", size.columns)});
  }
}

void attachToJob(Client& client, JobId job, const JobSpec& spec, Relay& relay) {
  Attachment(client, job, spec, relay).run();
}

}  // namespace rota
