#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <thread>
#include <vector>

#include "core/record.h"

namespace rota::bench {

/// Many nodes on one thread. Each is a real Agent, with its own credential and connection, in front
/// of a launcher whose pods are pretend: they run until they are told to end.
class Fleet {
 public:
  static constexpr std::int64_t kGpusEach = 8;

  /// Each node has one of this resource. A pod that books it is of the gang, and churn spares it.
  static constexpr const char* kFabric = "fabric";

  struct Counts {
    std::atomic<std::size_t> joins = 0;
    std::atomic<std::size_t> started = 0;
    std::atomic<std::size_t> unlogged = 0;  // Exits that the controller has yet to confirm.
    std::atomic<JobId> runningJob = 0;      // Started a while ago, and not about to end.
    std::atomic<std::size_t> gangStarts = 0;
    std::atomic<std::size_t> gangHosts = 0;  // In the hostfile of its first pod.
  };

  Fleet(const std::string& controller, std::vector<std::filesystem::path> credentials);
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;

  /// Every agent must be connected.
  ~Fleet();

  const Counts& counts() const { return counts_; }

  /// Calls `first`, while no agent can notice, and then ends them all. They must be connected.
  void disconnect(const std::function<void()>& first);

  // These return at once.

  /// Starts the agents, a few hundred at a time: one thread that took thousands of handshakes in
  /// step would be late for them all, which as many machines would not.
  void connect();

  /// While it is on, pods finish, the oldest first, as fast as the controller logs their exits.
  void churn(bool on);
  void failPodOfGang();

 private:
  class Nodes;

  Counts counts_;
  Nodes* nodes_ = nullptr;
  std::thread thread_;
};

}  // namespace rota::bench
