#include "core/workers.h"

#include <algorithm>

#include "core/describe.h"
#include "core/spec.h"
#include "test/sim/checks/check.h"

namespace rota::sim {
namespace {

/// A booking lends its room to one worker of its pool, and keeps it while that may use it. It
/// follows the stored events by itself, from the start again after a restore.
class WorkersCheck final : public Check {
 public:
  explicit WorkersCheck(const Context& context) : Check(context) {
    for (const char* what : {kReused, kGpuWaited, kBookingPreempted, kActorDied}) {
      coverage_.expect(what);
    }
  }

  void rewound() override {
    seen_ = {};
    for (const std::string& event : world_.log.events) {
      follow(Event::unpack(event));
    }
  }

  void stored(const Event& event) override {
    require(event.pack().find(kCanary) == std::string::npos, event.type(), " holds a secret");
    follow(event);
  }

  void replied(const Reply& reply) override {
    require(reply.seen <= world_.log.syncedPosition(), "promise 1: a reply leaves before its sync");
  }

  void called(const SimNode& node, const Call& call) override {
    if (call.kind == Call::Kind::recover || call.kind == Call::Kind::survey) {
      return;
    }
    const auto job = seen_.jobs.find(call.key.job);
    require(job == seen_.jobs.end() || !job->second->calls, "booking ", nameOf(call.key),
            " reaches the launcher of ", node.info().name);
    const auto found = seen_.live.find(call.key);
    const bool isLive = found != seen_.live.end();
    if (call.kind == Call::Kind::start) {
      require(isLive, "promise 1: ", nameOf(call.key), " is started before that is on disk");
      require(call.launch.worker == static_cast<bool>(job->second->pool), nameOf(call.key),
              " is launched as the wrong kind of pod");
    } else if (call.kind == Call::Kind::stop) {
      // After a restore, one that its node does not know is stopped to learn of its end.
      require(!isLive || found->second.stopping || call.reason == Reason::supervisorLost,
              "promise 1: ", nameOf(call.key), " is stopped before that is on disk");
    } else if (call.kind == Call::Kind::forget) {
      require(!isLive, "promise 1: the exit of ", nameOf(call.key), " is forgotten too early");
    }
  }

  void spawned(const SimNode& node, const Launch& launch) override {
    require(!launch.worker || (launch.booking.gpus.empty() && !node.isOfKubernetes()), "worker ",
            nameOf(launch.key), " starts with a GPU, or on Kubernetes");
    requireNoGpuUsedTwice(node, &launch);
  }

  void committed() override {
    for (const auto& [key, pod] : seen_.live) {
      require(!submissionOf(key)->calls || pod.partner, "booking ", nameOf(key), " has no worker");
      require(!pod.partner || seen_.live.contains(*pod.partner), nameOf(key),
              " is tied to a pod that has ended");
    }
    for (const auto& [name, node] : world_.nodes) {
      requireNoGpuUsedTwice(node, nullptr);
    }
  }

  void stepped() override {
    if (!world_.isUp()) {
      return;
    }
    const State& state = world_.state();
    for (const auto& [key, id] : state.index.pools) {
      const Job& pool = state.job(id);
      require(pool.state == JobState::killing || !pool.submission->pool->prestarted.empty() ||
                  !callersOf(state, id).empty(),
              "pool ", id, " is left without a caller, and is not prestarted");
    }
  }

  void settled() override {
    const State& state = world_.state();
    require(state.index.pools.empty() && state.index.callers.empty() && seen_.live.empty(),
            "a pool, a job of calls or a pod is left");
    for (const NodeStatus& status : nodesOf(state)) {
      require(status.free == world_.nodes.at(status.name).info().capacity,
              "promise 5: ", status.name, " is idle, and does not offer all it has");
    }
  }

 private:
  static constexpr const char* kReused = "an idle worker is booked again";
  static constexpr const char* kGpuWaited = "a GPU is freed after its worker";
  static constexpr const char* kBookingPreempted = "a booking is preempted";
  static constexpr const char* kActorDied = "an actor dies";

  struct LivePod {
    Booking booking;
    bool stopping = false;
    bool used = false;
    std::optional<AttemptKey> partner{};
  };

  struct Seen {
    std::map<JobId, Shared<Submission>> jobs;
    std::map<std::string, Quota> quotas;
    std::map<std::string, NodeInfo> nodes;
    std::map<AttemptKey, LivePod> live;
    std::map<AttemptKey, Booking> gpusOfWorker;  // A process keeps them until it exits.
  };

  const Shared<Submission>& submissionOf(const AttemptKey& key) const {
    return seen_.jobs.at(key.job);
  }

  std::vector<AttemptKey> livePodsOf(const Event& event, TaskId task) const {
    std::vector<AttemptKey> keys;
    for (const auto& [key, pod] : seen_.live) {
      if (key.job == event.job && key.task == task) {
        keys.push_back(key);
      }
    }
    return keys;
  }

  void follow(const Event& event) {
    if (const auto* submitted = as<JobSubmitted>(event)) {
      seen_.jobs[*event.job] = submitted->submission;
    } else if (const auto* updated = as<JobUpdated>(event)) {
      seen_.jobs.at(*event.job).edit().spec.queue = updated->queue;
    } else if (const auto* configured = as<QueueConfigured>(event)) {
      seen_.quotas[configured->queue.name] = configured->queue.rules.quota;
    } else if (const auto* joined = as<NodeJoined>(event)) {
      seen_.nodes[joined->node] = joined->info;
    } else if (const auto* placed = as<GangPlaced>(event)) {
      place(*event.job, *placed);
    } else if (const auto* booked = as<WorkerBooked>(event)) {
      lend(livePodsOf(event, booked->task).at(0), booked->booking);
    } else if (const auto* released = as<WorkerReleased>(event)) {
      seen_.live.at(livePodsOf(event, released->task).at(0)).partner.reset();
    } else if (const auto* stopping = as<GangStopping>(event)) {
      for (const AttemptKey& key : livePodsOf(event, stopping->task)) {
        seen_.live.at(key).stopping = true;
      }
    } else if (const auto* ended = as<AttemptEnded>(event)) {
      for (const AttemptKey& key : livePodsOf(event, ended->task)) {
        if (key.role == ended->role && key.index == ended->index) {
          end(key, *ended);
        }
      }
    }
  }

  void place(JobId id, const GangPlaced& placed) {
    const Submission& job = *seen_.jobs.at(id);
    Resources need;
    for (const auto& [role, index, booking] : placed.pods) {
      seen_.live[{placed.epoch, id, placed.task, role, index, placed.attempt}] = {booking};
      add(need, booking.resources, 1);
    }
    if (job.pool) {
      const Booking& booking = placed.pods.front().booking;
      require(need == Resources() && booking.gpus.empty(), "a worker of pool ", id, " holds room");
      const NodeInfo& node = seen_.nodes.at(booking.node);
      require(std::ranges::count(node.features, "workers") > 0 &&
                  (node.onlyFor.empty() || node.onlyFor == job.owner),
              "node ", node.name, " cannot run the workers of pool ", id);
    }
    Resources total;
    for (const auto& [key, pod] : seen_.live) {
      const JobSpec& other = submissionOf(key)->spec;
      add(total, pod.booking.resources,
          other.queue == job.spec.queue && !other.preemptible ? 1 : 0);
    }
    const Quota& quota = seen_.quotas.at(job.spec.queue);
    require(
        job.spec.preemptible || ((need.cpu == 0 || total.cpu <= quota.cpu.value_or(INT64_MAX)) &&
                                 (need.gpu == 0 || total.gpu <= quota.gpu.value_or(INT64_MAX))),
        "job ", id, " takes its queue past its quota");
  }

  void lend(const AttemptKey& workerKey, const AttemptKey& bookingKey) {
    LivePod& worker = seen_.live.at(workerKey);
    LivePod& booking = seen_.live.at(bookingKey);
    const Submission& calls = *submissionOf(bookingKey);
    const Submission& pool = *submissionOf(workerKey);
    const std::string name = nameOf(workerKey);
    require(calls.calls->pool == workerKey.job && calls.owner == pool.owner &&
                calls.spec.queue == pool.spec.queue,
            "worker ", name, " is lent to a job of another pool");
    require(!worker.partner && !booking.partner && !worker.stopping &&
                worker.booking.node == booking.booking.node,
            "worker ", name, " is not free for ", nameOf(bookingKey));
    const bool hasGpu = !booking.booking.gpus.empty();
    require(!seen_.gpusOfWorker.contains(workerKey) && !(hasGpu && worker.used), "worker ", name,
            " has a second booking, and one of the two has a GPU");
    if (hasGpu) {
      seen_.gpusOfWorker[workerKey] = booking.booking;
    }
    if (std::exchange(worker.used, true)) {
      coverage_.count(kReused);
    }
    worker.partner = bookingKey;
    booking.partner = workerKey;
  }

  void end(const AttemptKey& key, const AttemptEnded& ended) {
    const LivePod pod = seen_.live.extract(key).mapped();
    const Shared<Calls>& calls = submissionOf(key)->calls;
    if (!calls) {
      return;
    }
    if (!pod.booking.gpus.empty() || pod.stopping) {
      const AttemptKey& worker = pod.partner.value();
      // What runs on a lost node is stopped before the node offers anything again.
      require(!seen_.live.contains(worker) &&
                  (ended.reason == Reason::nodeLost ||
                   !world_.nodes.at(pod.booking.node).processes().contains(worker)),
              "promise 5: booking ", nameOf(key), " ends while its worker runs");
    }
    if (!pod.booking.gpus.empty() && ended.reason == Reason::scaledDown) {
      coverage_.count(kGpuWaited);
    } else if (ended.reason == Reason::preempted) {
      coverage_.count(kBookingPreempted);
    } else if (calls->actor && ended.state == PodState::failed) {
      coverage_.count(kActorDied);
    }
  }

  /// By the processes that are really there, and the one that is about to be.
  void requireNoGpuUsedTwice(const SimNode& node, const Launch* starting) const {
    std::map<std::uint32_t, std::int64_t> busy;
    const auto use = [&](const Launch& launch) {
      const auto lent = seen_.gpusOfWorker.find(launch.key);
      const Booking& booking = lent == seen_.gpusOfWorker.end() ? launch.booking : lent->second;
      for (const std::uint32_t gpu : booking.gpus) {
        busy[gpu] += std::min(booking.resources.gpu, kWhole);
        require(busy[gpu] <= kWhole, "promise 5: GPU ", gpu, " of ", node.info().name,
                " is used twice, with ", nameOf(launch.key));
      }
    };
    for (const auto& [key, process] : node.processes()) {
      use(process.launch);
    }
    if (starting != nullptr) {
      use(*starting);
    }
  }

  Seen seen_;
};

}  // namespace

std::unique_ptr<Check> checkWorkers(const Check::Context& context) {
  return std::make_unique<WorkersCheck>(context);
}

}  // namespace rota::sim
