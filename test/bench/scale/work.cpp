// Placing, reconnecting and restarting, and how long reads take meanwhile.

#include <kj/debug.h>
#include <kj/io.h>
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "core/wording.h"
#include "store/layout.h"
#include "test/bench/scale/measures.h"

namespace rota::bench {
namespace {

std::filesystem::path snapshotsOf(Site& site) {
  return store::Layout::ofHome(site.daemon().home()).snapshots();
}

bool writesSnapshot(Site& site) {
  return std::ranges::any_of(
      std::filesystem::directory_iterator(snapshotsOf(site)),
      [](const auto& file) { return file.path().extension() == ".unfinished"; });
}

void awaitSnapshotsEnd(Site& site) {
  waitFor("the snapshot's end", [&site] { return !writesSnapshot(site); });
}

/// Places jobs, and submits as many, until a snapshot's file appears. The churn is left on.
void churnUntilSnapshot(Site& site) {
  constexpr int kMillisecondsBetweenTopUps = 20;
  int opened = -1;
  KJ_SYSCALL(opened = inotify_init1(IN_CLOEXEC));
  const kj::AutoCloseFd watch(opened);
  KJ_SYSCALL(inotify_add_watch(watch, snapshotsOf(site).c_str(), IN_CREATE));
  site.fleet().churn(true);
  waitFor("a snapshot", [&] {
    site.topUp();
    pollfd created{watch, POLLIN, 0};
    return poll(&created, 1, kMillisecondsBetweenTopUps) > 0;
  });
}

void awaitGang(Site& site, JobId job, std::size_t attempt, double& longest) {
  const std::string running = concat("running, in attempt ", attempt);
  waitFor("the gang to run", [&] {
    std::string message;
    longest = std::max(
        longest, millisecondsOf([&] { message = site.client().why({job}).explanation.message; }));
    return message.ends_with(running);
  });
}

}  // namespace

Rows measureMemory(Site& site) {
  return {{"Jobs that wait", "", static_cast<double>(site.countJobs("queued"))},
          {"Jobs that run", "", static_cast<double>(site.countJobs("running"))},
          {"Resident memory, MiB", "under 1024", site.daemon().mebibytes("VmRSS")},
          {"  its peak so far", "under 1024", site.daemon().mebibytes("VmHWM")}};
}

Rows measurePlacements(Site& site) {
  const auto churn = [&site] {
    const std::size_t enough = site.fleet().counts().started + site.size().jobs / 2;
    const auto end = std::chrono::steady_clock::now() + site.size().span;
    site.fleet().churn(true);
    waitFor("placements", [&] {
      return site.fleet().counts().started >= enough || std::chrono::steady_clock::now() >= end;
    });
    site.settle();
  };
  const std::size_t waited = site.countJobs("queued");
  const std::size_t startedBefore = site.fleet().counts().started;
  const double cpuBefore = site.cpuSeconds();
  const double elapsed = millisecondsOf(churn);
  const double cpu = site.cpuSeconds() - cpuBefore;
  const std::size_t placed = site.fleet().counts().started - startedBefore;
  ensure(placed > 0 && placed == waited - site.countJobs("queued"),
         "the nodes did not start what left the queue");
  site.topUp();
  const auto count = static_cast<double>(placed);
  return Rows{{"Placements/s, each with its start and its exit", "over 5000",
               count / elapsed * 1000},
              {"  the controller's CPU time for each, us", "", cpu / count * 1e6}} +
         rowsOf("during placements", site.probeDuring(churn));
}

Rows measureGang(Site& site) {
  const std::size_t pods = site.size().nodes;
  const Fleet::Counts& counts = site.fleet().counts();
  SubmitRequest request = Site::emptyRequest();
  request.jobs = {
      {{.retries = 1,
        .backoff = 0,
        .roles = {{.replicas = static_cast<std::uint32_t>(pods),
                   .command = {"python3", "pretrain.py"},
                   .resources = Resources{.cpu = kWhole, .custom = {{Fleet::kFabric, 1}}}}}}}};
  const JobId job = idOf(site.client().submit(request));
  double longest = 0;
  awaitGang(site, job, 1, longest);
  const std::size_t startsBefore = counts.gangStarts;
  longest = 0;
  const double elapsed = millisecondsOf([&] {
    site.fleet().failPodOfGang();
    awaitGang(site, job, 2, longest);
  });
  ensure(counts.gangStarts - startsBefore == pods && counts.gangHosts == pods,
         "the gang was not started again whole");
  site.client().control({.action = JobAction::kill, .jobs = {job}});
  site.client().wait({job, "killed"});
  return {{"A pod's failure to its gang running on every node, ms", "under 2000", elapsed},
          {"  the longest why meanwhile, ms", "", longest}};
}

Rows measureReconnection(Site& site) {
  const std::size_t joins = site.fleet().counts().joins + site.size().nodes;
  double elapsed = 0;
  const Latencies latencies = site.probeDuring([&] {
    elapsed = millisecondsOf([&] {
      site.fleet().disconnect([] {});
      site.fleet().connect();
      site.awaitJoins(joins);
    });
  });
  site.awaitReady();
  return rowsOf("while all agents reconnect", latencies) +
         Rows{{"  until the last has joined, ms", "", elapsed}};
}

Rows measureSnapshot(Site& site) {
  churnUntilSnapshot(site);
  site.fleet().churn(false);
  double elapsed = 0;
  const Latencies latencies =
      site.probeDuring([&] { elapsed = millisecondsOf([&site] { awaitSnapshotsEnd(site); }); });
  return rowsOf("while a snapshot is written", latencies) +
         Rows{{"  the time that it took, ms", "", elapsed}};
}

Rows measureRestart(Site& site) {
  awaitSnapshotsEnd(site);
  // The kill loses that snapshot, which leaves the most events to replay.
  churnUntilSnapshot(site);
  const std::size_t joins = site.fleet().counts().joins + site.size().nodes;
  const double peak = site.daemon().mebibytes("VmHWM");
  const Position acknowledged = site.client().status().position;
  const double serving = millisecondsOf([&site] {
    site.fleet().churn(false);
    site.fleet().disconnect([&site] { site.daemon().kill(); });
    site.daemon().start();
  });
  const double rejoining = millisecondsOf([&] {
    site.fleet().connect();
    site.awaitJoins(joins);
    site.awaitReady();
  });
  site.settle();
  ensure(site.client().status().position > acknowledged &&
             site.countJobs("queued") > site.size().jobs / 2,
         "the restart lost events");
  return {{"Peak memory before the kill, MiB", "under 1024", peak},
          {"kill -9 as a snapshot begins, to serving, ms", "under 5000", serving},
          {"  to every node ready, ms", "", serving + rejoining},
          {"  peak memory since, MiB", "under 1024", site.daemon().mebibytes("VmHWM")}};
}

}  // namespace rota::bench
