#include "core/invariant.h"
#include "core/job.h"
#include "core/projection.h"
#include "core/spec.h"
#include "core/task_ranges.h"
#include "core/workers.h"

namespace rota {
namespace {

Pod& workerOf(const Job& pool, Gang& gang) {
  invariant(isPool(pool) && holdsBookings(gang), "there is no such worker");
  return gang.pods.front();
}

}  // namespace

void Projection::operator()(const BookingsWanted& wanted) {
  editJob(Reason::none, [&](Job& job) {
    invariant(
        isCalls(job) && std::uint64_t{job.placedGangs} + wanted.count <= podCount(specOf(job)),
        "the job cannot have so many bookings");
    std::uint64_t count = countOf(job.waitingTasks);
    for (; count > wanted.count; --count) {
      setWanted(job, job.waitingTasks[job.waitingTasks.size() - 1].last, false);
    }
    for (TaskId task = 0; count < wanted.count; ++task) {
      const Gang* gang = findGang(job, task);
      if (!contains(job.waitingTasks, task) && (gang == nullptr || !holdsBookings(*gang))) {
        setWanted(job, task, true);
        ++count;
      }
    }
  });
}

void Projection::operator()(const WorkerBooked& booked) {
  const Pod* booking = state_.livePod(booked.booking);
  invariant(booking != nullptr && !booking->partner && isCalls(state_.job(booked.booking.job)),
            "there is no such booking, or it has a worker");
  AttemptKey key;
  editGang(booked.task, Reason::none, [&](Job& pool, Gang& gang) {
    Pod& worker = workerOf(pool, gang);
    invariant(!worker.partner && worker.booking.node == booking->booking.node,
              "the worker is booked already, or on another node");
    worker.partner = Shared(booked.booking);
    worker.used = true;
    key = keyOf(pool.id, gang, worker);
  });
  state_.jobs.edit(booked.booking.job).gangs.at(booked.booking.task).pods.front().partner =
      Shared(std::move(key));
}

void Projection::operator()(const WorkerReleased& released) {
  editGang(released.task, Reason::none, [&](Job& pool, Gang& gang) {
    Pod& worker = workerOf(pool, gang);
    invariant(worker.partner && state_.livePod(*worker.partner) == nullptr,
              "the worker has no booking that has ended");
    worker.partner = {};
  });
}

void Projection::operator()(const WorkerReady& ready) {
  editGang(ready.task, Reason::none,
           [&](Job& pool, Gang& gang) { workerOf(pool, gang).ready = true; });
}

void Projection::operator()(const PoolPrestarted& prestarted) {
  editJob(Reason::none, [&](Job& job) {
    invariant(isPool(job), "the job is no pool");
    for (const std::string& node : prestarted.nodes) {
      invariant(state_.cluster.nodes.contains(node), "the node never joined");
    }
    job.submission.edit().pool.edit().prestarted = prestarted.nodes;
  });
}

}  // namespace rota
