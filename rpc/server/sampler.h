#pragma once

#include <kj/async.h>

#include <deque>

#include "core/engine.h"
#include "rpc/schema/api.h"
#include "rpc/server/event_loop.h"
#include "rpc/server/timer.h"

namespace rota {

/// What a queue's measured pods use. CPUs and GPUs are in thousandths.
struct QueueUse {
  double cpu = 0;
  double memory = 0;
  double gpu = 0;
  double gpuMemory = 0;
  double idleGpu = 0;  // Booked on devices that do next to nothing.
};

/// Knows what pods use, by asking their nodes. Each read asks for the samples that the next one
/// shows, so nothing happens while nobody looks. docs/metrics.md has the rules.
///
/// Call on the loop. It must outlive its promises, and the launchers' use.
class Sampler {
 public:
  Sampler(EventLoop& loop, const Engine& engine);

  /// For Server::Options::measureHolders.
  kj::Promise<HoldersReply> holders(const HoldersRequest& request);

  /// Never waits, and costs nothing for each pod.
  std::map<std::string, QueueUse> useByQueue();

 private:
  struct PodUse {
    Micros cpuTime;
    std::int64_t cpu;
    std::int64_t memory;
  };

  /// Times are on the log clock.
  struct Figures {
    Micros takenAt = 0;
    std::map<AttemptKey, PodUse> pods{};
    std::map<std::uint32_t, GpuSample> gpus{};
    std::map<std::string, QueueUse> queues{};
  };

  struct Watched {
    Figures figures{};
    bool wanted = false;  // From when it joins the line until it answers.
    std::optional<Micros> askedAt{};
    std::vector<Subscription> waiters{};  // A wait ends when the last node lets go of it.
  };

  /// Puts the node in line if a sample is due. Null if it cannot be measured, or has no pod.
  Watched* want(const Node& node);
  void askNext();
  void take(const std::string& node, const NodeSample& sample);
  std::map<AttemptKey, PodUse> ratesOf(const std::string& node, const NodeSample& sample,
                                       const Figures& earlier) const;
  void sumByQueue(const std::string& node, Figures& figures) const;

  /// Returns the nodes that lack figures for a holder, and should soon have them.
  std::set<Watched*> addFigures(HoldersReply& reply);
  bool addFigures(Holder& holder, const Figures& figures) const;
  void endOverdueWaits();

  const Engine& engine_;
  std::map<std::string, Watched> nodes_;
  std::deque<std::string> line_;
  bool pacing_ = false;
  Timer pace_;
  std::deque<std::pair<Micros, std::function<void()>>> waits_;  // By their deadlines.
  Timer patience_;
};

}  // namespace rota
