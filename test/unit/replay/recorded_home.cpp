#include "test/unit/replay/recorded_home.h"

#include "core/apply.h"
#include "core/invariant.h"
#include "store/store.h"

namespace rota {
namespace {

std::filesystem::path makeDirectory() {
  std::string pattern = std::filesystem::temp_directory_path() / "rota-replay-XXXXXX";
  invariant(mkdtemp(pattern.data()) != nullptr, "cannot make a temporary directory");
  return pattern;
}

}  // namespace

RecordedHome::RecordedHome() : home(makeDirectory()), digests{digestOf(state.snapshot())} {
  const Resources oneCpu{.cpu = kWhole};
  command({}, {ControllerStarted{.home = "test", .epoch = 1}, QueueConfigured{{"default"}},
               NodeJoined{"n1", {.name = "n1", .boot = "b", .capacity = oneCpu}}});

  firstSubmission = batches.size();
  submit(1, {.array = ArraySpec{.tasks = {{0, 1}}}});
  for (const TaskId task : {0, 1}) {
    command(1, {GangPlaced{task, 1, 1, {{"worker", 0, {"n1", "b", oneCpu}}}}});
    command(1, {AttemptStarted{task, "worker", 0, 1, kSecond}});
    snapshot = state.snapshot();
    std::vector<Event::Body> end{AttemptEnded{task, "worker", 0, 1, PodState::finished,
                                              Reason::completed, Shared(Exit{.code = 0})},
                                 GangEnded{task, JobState::finished}};
    if (task == 1) {
      end.emplace_back(JobEnded{JobState::finished, Reason::completed, 0});
      arrayEnd = batches.size();
    }
    command(1, end);
  }

  const std::vector<Event::Body> kill{JobKilling{Reason::killed, "ada"},
                                      JobEnded{JobState::killed, Reason::killed}};
  submit(2);
  command(2, kill);
  command(2, {JobRetried{"ada", batches.back().endedJobs.front()}});
  command(2, kill);
  submit(3, {.name = "waits\x1b[31m"});
}

RecordedHome::~RecordedHome() { std::filesystem::remove_all(home); }

void RecordedHome::command(std::optional<JobId> job, const std::vector<Event::Body>& bodies) {
  Batch batch;
  Departures departures;
  for (const Event::Body& body : bodies) {
    const Position position = state.cluster.position + 1;
    const Event& event =
        batch.events.emplace_back(Event{.position = position,
                                        .time = static_cast<Micros>(position) * kSecond,
                                        .job = job,
                                        .continued = &body != &bodies.back(),
                                        .body = body});
    apply(state, event, departures);
    digests.push_back(digestOf(state.snapshot()));
  }
  batch.endedJobs = departures.jobs;
  batch.endedTasks = departures.tasks;
  batches.push_back(batch);
}

void RecordedHome::submit(JobId job, JobSpec spec) {
  spec.roles = {{.command = {"true"}, .resources = Resources{.cpu = kWhole}}};
  const std::string key = std::to_string(job);
  command(job, {JobSubmitted{Shared(Submission{"ada", spec, "/", key, "environment"})}});
  batches.back().requestKeys = {{"ada", key, job}};
  if (job == 1) {
    batches.back().secrets = {{"environment", "TOKEN=hunter2"}};
  }
}

void RecordedHome::store() {
  const auto unexpected = [](const std::string& message) { ADD_FAILURE() << message; };
  Store log(home, {.synced = [](Position, Micros) {}, .failed = unexpected, .note = unexpected});
  for (const Batch& batch : batches) {
    log.append(batch);
  }
  log.saveSnapshot(snapshot);
}

}  // namespace rota
