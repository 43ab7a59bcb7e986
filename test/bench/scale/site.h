#pragma once

#include <list>
#include <random>

#include "test/bench/scale/fleet.h"
#include "test/bench/scale/probe.h"

namespace rota::bench {

struct Size {
  std::size_t nodes;
  std::size_t jobs;
  std::chrono::milliseconds span;  // Of a measure that has no end of its own.
};

/// A real rotad with `size.jobs` waiting jobs, and a Fleet that has begun to join it.
class Site {
 public:
  Site(const std::filesystem::path& directory, const Size& size);

  const Size& size() const { return size_; }
  Daemon& daemon() { return daemon_; }
  Client& client() { return client_; }
  Fleet& fleet() { return *fleet_; }

  /// One job, with a name and arguments of its own.
  static JobSpec jobNumbered(std::size_t number);

  /// With an environment of a usual size.
  static SubmitRequest emptyRequest();

  std::size_t countJobs(std::string_view state);

  /// Submits until `size.jobs` wait again.
  void topUp();

  /// Ends the churn, and waits for the controller to catch up.
  void settle();

  /// Returns once the agents have joined this often in all.
  void awaitJoins(std::size_t joins);
  void awaitReady();

  /// Of waiting and of running jobs.
  Latencies probeDuring(const std::function<void()>& work);

  /// Of all the controller's threads, since it started.
  double cpuSeconds();

 private:
  std::filesystem::path issue(CredentialRole role, const std::string& name);
  void submit(std::size_t count);

  Size size_;
  Daemon daemon_;
  Client client_;
  std::list<Client> users_;
  std::size_t submitted_ = 0;
  std::atomic<JobId> lastJob_ = 0;
  std::minstd_rand random_{std::random_device()()};
  std::optional<Fleet> fleet_;
};

}  // namespace rota::bench
