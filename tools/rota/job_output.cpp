#include "tools/rota/job_output.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <list>
#include <span>
#include <thread>

#include "core/node.h"
#include "core/spec.h"
#include "core/wording.h"
#include "tools/common/program.h"
#include "tools/rota/output_printer.h"
#include "tools/rota/pod_selection.h"

namespace rota {
namespace {

constexpr std::size_t kCursorsPerCall = 256;

// Only where one call cannot wait for everything: more pods than cursors, or an unreadable one.
constexpr std::chrono::milliseconds kPollInterval{200};

struct Attempt {
  OutputCursor cursor;
  OutputPrinter printer;
  bool ended = false;  // Its AttemptEnded has been seen, and with it `cut`.
  bool cut = false;
  bool ran = false;
  bool done = false;
  std::string problem{};
};

using PodId = std::tuple<TaskId, std::string, std::uint32_t>;

class OutputReader {
 public:
  OutputReader(Client& client, const OutputSelection& selection)
      : client_(client), selection_(selection) {
    JobStatus job = client.show({.job = selection.job, .task = selection.task}).job;
    if (job.calls) {
      selection_.job = job.calls->pool;
      aside(concat("showing job ", selection_.job, ", whose workers run its calls"));
      job = client.show({.job = selection_.job}).job;
    }
    const JobSpec& spec = job.spec;
    if (selection.pod.empty() && !selection.allPods) {
      selection_.pod = decidingPod(spec);
    }
    if (selection_.pod != selection.pod) {
      aside(
          concat("showing ", selection_.pod, ", which decides the outcome; --all-pods shows all"));
    }
    isService_ = isService(spec);
    severalPods_ = countSelectedPods(selection_.job, spec, selection_.pod) > 1;
    severalTasks_ = spec.array && !selection.task;
  }

  bool print() {
    if (const WatchReply first = client_.watch({.job = selection_.job}); lacksBeginning(first)) {
      takeLatestAttempts();
    } else {
      take(first);
    }
    catchUp();
    if (selection_.follow) {
      follow();
    } else {
      printWhatIsThere();
    }
    if (selection_.attempt && !placed_) {
      throw ProgramError(kExitFailed,
                         concat("job ", selection_.job, " has no attempt ", *selection_.attempt),
                         concat("`rota events ", selection_.job, "` shows its attempts."));
    }
    if (!placed_ && !selection_.follow) {
      aside(concat(isService_ && !selection_.pod.empty() ? selection_.pod + " of " : "", "job ",
                   selection_.job, " has not started; `rota why` says why"));
    }
    return whole_;
  }

 private:
  void printWhatIsThere() {
    std::vector<Attempt*> all;
    for (auto& [pod, attempts] : unread_) {
      for (Attempt& attempt : attempts) {
        all.push_back(&attempt);
      }
    }
    forEachBatch(all, [this](std::span<Attempt*> batch) {
      const OutputReply reply = read(batch, false);
      for (std::size_t i = 0; i < batch.size(); ++i) {
        OutputChunk chunk = reply.outputs.at(i).chunk;
        while (take(*batch[i], chunk) && chunk.more) {
          chunk = read(batch.subspan(i, 1), false).outputs.at(0).chunk;
        }
        finish(*batch[i]);
      }
    });
  }

  void follow() {
    while (!unread_.empty() || !isOver()) {
      if (unread_.empty()) {
        takeEvents(true);
        catchUp();
      } else if (followOnce()) {
        catchUp();
      }
    }
  }

  // Reads the earliest unread attempt of each pod. Returns whether the job has new events.
  bool followOnce() {
    std::vector<Attempt*> current;
    current.reserve(unread_.size());
    for (auto& [pod, attempts] : unread_) {
      current.push_back(&attempts.front());
    }
    bool mustPoll = current.size() > kCursorsPerCall;
    bool progressed = false;
    bool jobChanged = mustPoll;
    forEachBatch(current, [&](std::span<Attempt*> batch) {
      const OutputReply reply = read(batch, current.size() <= kCursorsPerCall);
      jobChanged |= reply.jobChanged;
      for (std::size_t i = 0; i < batch.size(); ++i) {
        Attempt& attempt = *batch[i];
        const AttemptOutput& output = reply.outputs.at(i);
        progressed |= take(attempt, output.chunk) || output.complete;
        // A batch shares one reply, which would hold a busy pod among quiet ones to a trickle.
        if (output.chunk.more && batch.size() > 1) {
          take(attempt, read(batch.subspan(i, 1), false).outputs.at(0).chunk);
        }
        mustPoll |= !attempt.problem.empty();
        jobChanged |= output.complete && !attempt.ended;
        if (output.complete && attempt.ended) {
          finish(attempt);
        }
      }
    });
    for (auto pod = unread_.begin(); pod != unread_.end();) {
      pod->second.remove_if([](const Attempt& attempt) { return attempt.done; });
      pod = pod->second.empty() ? unread_.erase(pod) : std::next(pod);
    }
    if (mustPoll && !progressed) {
      std::this_thread::sleep_for(kPollInterval);
    }
    return jobChanged;
  }

  bool isOver() const {
    const bool morePodsMayCome = severalTasks_ || (isService_ && selection_.pod != firstPod_);
    return ended_ || (selection_.attempt && placed_ && !morePodsMayCome);
  }

  template <typename Visit>
  static void forEachBatch(std::span<Attempt*> attempts, Visit visit) {
    for (std::size_t i = 0; i < attempts.size(); i += kCursorsPerCall) {
      visit(attempts.subspan(i, std::min(kCursorsPerCall, attempts.size() - i)));
    }
  }

  OutputReply read(std::span<Attempt*> attempts, bool wait) {
    OutputRequest request{.job = selection_.job};
    for (const Attempt* attempt : attempts) {
      request.cursors.push_back(attempt->cursor);
    }
    if (wait) {
      request.waitAfter = position_;
    }
    return client_.output(request);
  }

  // Returns whether the chunk had any output.
  static bool take(Attempt& attempt, const OutputChunk& chunk) {
    attempt.problem = chunk.absent && attempt.ran
                          ? "it has been pruned, or the node has lost its files"
                          : chunk.problem;
    attempt.printer.print(chunk);
    checkOutput();
    attempt.cursor.outOffset += std::ssize(chunk.out);
    attempt.cursor.errOffset += std::ssize(chunk.err);
    return !chunk.out.empty() || !chunk.err.empty();
  }

  void finish(Attempt& attempt) {
    attempt.printer.finish();
    attempt.done = true;
    const AttemptKey& key = attempt.cursor.key;
    const std::string name = concat(severalTasks_ ? concat("task ", key.task, ", ") : "",
                                    podName(key.role, key.index), ", attempt ", key.attempt);
    if (!attempt.problem.empty()) {
      printWarning(concat("cannot read the output of ", name, ": ", attempt.problem));
      whole_ = false;
    }
    if (attempt.cut) {
      printWarning(
          concat("the output of ", name, " was cut"),
          "A node keeps output up to rotad's --output-limit, and while its disk has room.");
    }
    if (&attempt != &unread_.at({key.task, key.role, key.index}).back() && !severalPods_) {
      aside("end of " + name);
    }
  }

  // For people only: in a file or a pipe, stderr stays the job's own.
  static void aside(const std::string& message) {
    if (isatty(STDERR_FILENO) == 1) {
      printNote(message);
    }
  }

  static bool lacksBeginning(const WatchReply& first) {
    return first.start > 0 && (first.events.empty() ||
                               !std::holds_alternative<JobSubmitted>(first.events.front().body));
  }

  // Only events tell of earlier ones.
  void takeLatestAttempts() {
    const ShowReply shown = client_.show({.job = selection_.job, .task = selection_.task});
    aside("its first events have been pruned; showing each pod's latest attempt");
    position_ = shown.position;
    ended_ = shown.job.summary.endedAt.has_value();
    takePods(shown.job.pods);
    if (severalTasks_) {
      for (const TaskRange& tasks : shown.job.spec.array.value().tasks) {
        for (std::uint64_t task = tasks.first; task <= tasks.last; ++task) {
          takePods(client_.show({selection_.job, static_cast<TaskId>(task)}).job.pods);
        }
      }
    }
    if (selection_.attempt && !placed_) {
      throw ProgramError(kExitFailed,
                         concat("the events of job ", selection_.job,
                                " have been pruned, and only its latest attempts can be found"));
    }
  }

  void takePods(const std::vector<PodStatus>& pods) {
    for (const PodStatus& pod : pods) {
      const AttemptKey& key = pod.key;
      on(GangPlaced{key.task,
                    key.epoch,
                    key.attempt,
                    {{key.role, key.index, {pod.node.empty() ? kUnbound : pod.node}}}});
      if (pod.state != "starting" && pod.state != "running" && pod.state != "stopping") {
        on(AttemptEnded{
            .task = key.task,
            .role = key.role,
            .index = key.index,
            .attempt = key.attempt,
            .exit = Shared(Exit{.startedAt = pod.startedAt, .outputCut = pod.outputCut})});
      }
    }
  }

  void catchUp() {
    while (takeEvents(false)) {
    }
  }

  bool takeEvents(bool wait) {
    return take(client_.watch({.after = position_, .job = selection_.job, .wait = wait}));
  }

  bool take(const WatchReply& reply) {
    position_ = reply.position;
    for (const Event& event : reply.events) {
      std::visit([this](const auto& body) { on(body); }, event.body);
    }
    return !reply.events.empty();
  }

  void on(const auto& /*other*/) {}
  void on(const JobEnded& /*event*/) { ended_ = true; }
  void on(const JobRetried& /*event*/) { ended_ = false; }
  void on(const GangEnded& event) { ended_ |= event.task == selection_.task; }

  void on(const GangPlaced& event) {
    if (selection_.task.value_or(event.task) != event.task ||
        selection_.attempt.value_or(event.attempt) != event.attempt) {
      return;
    }
    for (const Placement& pod : event.pods) {
      if (selectsPod(selection_.pod, pod.role, pod.index)) {
        placed_ = true;
        notePod(podName(pod.role, pod.index));
        const AttemptKey key{event.epoch, selection_.job, event.task,
                             pod.role,    pod.index,      event.attempt};
        std::list<Attempt>& attempts = unread_[{key.task, key.role, key.index}];
        // takeLatestAttempts() may have been ahead of the events.
        if (attempts.empty() || attempts.back().cursor.key.attempt < key.attempt) {
          attempts.push_back({{.key = key, .node = pod.booking.node}, printerFor(key)});
        }
      }
    }
  }

  // A service that is scaled has more pods than its spec had, and their lines must be told apart.
  void notePod(const std::string& name) {
    if (firstPod_.empty()) {
      firstPod_ = name;
    }
    if (name == firstPod_ || std::exchange(severalPods_, true) || selection_.json) {
      return;
    }
    for (auto& [pod, attempts] : unread_) {
      for (Attempt& attempt : attempts) {
        attempt.printer = printerFor(attempt.cursor.key);
      }
    }
  }

  OutputPrinter printerFor(const AttemptKey& key) const {
    return {key, labelOf(key), style(), std::cout, std::cerr};
  }

  void on(const AttemptEnded& event) {
    const auto pod = unread_.find({event.task, event.role, event.index});
    if (pod != unread_.end() && pod->second.back().cursor.key.attempt == event.attempt) {
      pod->second.back().ended = true;
      pod->second.back().cut = event.exit && event.exit->outputCut;
      pod->second.back().ran = event.exit && event.exit->startedAt;
    }
  }

  OutputStyle style() const {
    if (selection_.json) {
      return OutputStyle::json;
    }
    return severalPods_ || severalTasks_ ? OutputStyle::prefixed : OutputStyle::raw;
  }

  std::string labelOf(const AttemptKey& key) const {
    return concat(severalTasks_ ? concat("task ", key.task) : "",
                  severalTasks_ && severalPods_ ? " " : "",
                  severalPods_ ? podName(key.role, key.index) : "");
  }

  Client& client_;
  OutputSelection selection_;
  bool isService_ = false;
  std::string firstPod_;
  bool severalPods_ = false;
  bool severalTasks_ = false;
  Position position_ = 0;
  std::map<PodId, std::list<Attempt>> unread_;
  bool placed_ = false;
  bool ended_ = false;
  bool whole_ = true;
};

}  // namespace

Flag allPodsFlag(bool& allPods) {
  return {"--all-pods", "", "Show every pod's output, also where one decides the outcome",
          into(allPods)};
}

bool printOutput(Client& client, const OutputSelection& selection) {
  return OutputReader(client, selection).print();
}

}  // namespace rota
