#pragma once

#include "test/sim/world/witness.h"

namespace rota::sim {

/// What the stored events say, worked out without core's apply(), so that the two can disagree.
class Ledger final : public Witness {
 public:
  struct Attempt {
    Booking booking;
    bool started = false;
    bool toStop = false;
    std::optional<AttemptEnded> end{};
  };

  struct Task {
    std::vector<AttemptKey> pods;  // Of its latest run.
    Reason stopReason = Reason::none;
    std::uint32_t charged = 0;
    Micros readyClock = 0;
  };

  struct Entry {
    const JobSpec& spec() const { return submission->spec; }

    Shared<Submission> submission;
    std::uint32_t priority = 0;
    Position age = 0;
    bool paused = false;
    bool killing = false;
    std::optional<JobState> end{};

    // Each task that is not killed is in one of these.
    std::set<TaskId> waiting{};
    std::set<TaskId> placed{};
    std::set<TaskId> inBackoff{};
    std::set<TaskId> finished{};
    std::set<TaskId> failed{};

    std::map<TaskId, Task> tasks{};
  };

  void stored(const Event& event) override;

  /// Whether nothing but a lack of room may keep one of its gangs waiting.
  bool wantsRoom(const Entry& job) const;

  std::map<JobId, Entry> jobs;
  std::set<JobId> unfinished;
  std::map<AttemptKey, Attempt> attempts;
  std::set<AttemptKey> booked;
  std::map<std::string, NodeInfo> readyNodes;

 private:
  void storeOfJob(const Event& event, Entry& job);
  void storeOfGang(const Event& event, Entry& job);
  void enqueue(const Event& event, Entry job);
};

/// The key of the attempt that an AttemptStarted or AttemptEnded is about.
template <typename Body>
AttemptKey keyIn(const Event& event, const Body& body) {
  return {1, *event.job, body.task, body.role, body.index, body.attempt};
}

template <typename Body>
const Body* as(const Event& event) {
  return std::get_if<Body>(&event.body);
}

}  // namespace rota::sim
