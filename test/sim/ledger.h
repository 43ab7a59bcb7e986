#pragma once

#include "core/node.h"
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
    std::optional<Micros> startClock{};  // From when its start deadline counts.
  };

  struct Entry {
    const JobSpec& spec() const { return submission->spec; }

    Shared<Submission> submission;
    Shared<Submission> asked{};  // By its next gang: of a service, one pod.
    std::uint32_t priority = 0;
    Position age = 0;
    bool paused = false;
    bool killing = false;
    std::optional<Micros> activeClock{};
    std::optional<JobState> end{};

    // Each task that is not killed is in one of these.
    std::set<TaskId> waiting{};
    std::set<TaskId> placed{};
    std::set<TaskId> inBackoff{};
    std::set<TaskId> finished{};
    std::set<TaskId> failed{};

    std::map<TaskId, Task> tasks{};

    bool atRest = false;  // Paused, with no pod left.
    std::size_t awaited = 0;
    std::optional<std::int64_t> claim{};  // Of GPUs, while it could run.
    bool unapproved = false;
    bool approvedByAdmin = false;
    std::vector<EndpointSpec> endpoints{};
  };

  struct Machine {
    bool isOpen() const {
      return ready && mode == NodeMode::enabled && info.healthProblem.empty() &&
             info.name != kUnbound && !(info.kubernetes && info.kubernetes->cordoned);
    }

    NodeInfo info;
    bool ready = false;
    NodeMode mode = NodeMode::enabled;
  };

  void stored(const Event& event) override;

  /// Whether nothing but a lack of room may keep one of its gangs waiting.
  bool wantsRoom(const Entry& job) const;

  /// Whether the pods that must finish have.
  bool hasSucceeded(const Entry& job, const Task& task) const;

  /// Whether another scheduler is to choose its nodes.
  bool isDelegated(const JobSpec& spec) const;
  bool mayDelegateMore(const Submission& job) const;
  bool isApiReady() const { return nodes.contains(kUnbound) && nodes.at(kUnbound).ready; }

  bool hasPolicy(const std::string& name) const;
  bool holdsReservation(JobId job) const;
  std::string gpuTypeOf(const JobSpec& spec, const Role& role) const;

  /// Whether its queue's quota holds it beside what is booked and, if `reserved`, what others keep.
  bool hasQuota(JobId id, bool reserved) const;

  std::map<JobId, Entry> jobs;
  std::set<JobId> unfinished;
  std::map<AttemptKey, Attempt> attempts;
  std::set<AttemptKey> booked;
  std::map<std::string, Machine> nodes;
  std::map<std::string, QueueRules> queues;
  std::map<ReservationId, Reservation> reservations;

 private:
  std::vector<std::string> policies_;

  void storeOfCluster(const Event& event);
  void reviewClaim(Entry& job) const;
  void reviewAsked(JobId id, Entry& job) const;
  static void scale(Entry& job, const JobScaled& scaled);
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
