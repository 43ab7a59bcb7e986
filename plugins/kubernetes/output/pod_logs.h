#pragma once

#include <filesystem>

#include "plugins/kubernetes/client/api.h"
#include "plugins/kubernetes/live_pod.h"

namespace rota::kube {

/// Copies pods' logs into a folder, since Kubernetes does not keep them, and reads them there. All
/// is stdout. No callback is called during a call, unless Launcher allows it.
class PodLogs {
 public:
  /// As ReportSink::attemptSilent().
  using Silent = std::function<void(const AttemptKey&, bool)>;

  /// `limit` is the most that is kept of one attempt.
  static std::unique_ptr<PodLogs> create(EventLoop& loop, Api& api, std::filesystem::path folder,
                                         Silent silent, std::int64_t limit = std::int64_t{4} << 30);
  virtual ~PodLogs() = default;

  /// Goes on from what the folder has, without repeats, through any outage. Safe to repeat.
  virtual void follow(const LivePod& pod, std::optional<Micros> stallLimit) = 0;

  /// The container has ended, or the pod is gone. Follows it if that was not done yet, and calls
  /// `done` once all that can still be read is in the folder. Waits while the API is away,
  /// and 20 s for a node that is. `outputCut` is also true of a gap.
  virtual void finish(const LivePod& pod, std::function<void(bool outputCut)> done) = 0;

  /// Stops following, and drops finish()'s callback. The output stays.
  virtual void drop(const AttemptKey& key) = 0;

  virtual bool isSilent(const AttemptKey& key) const = 0;

  /// As in Launcher.
  virtual OutputChunk read(const OutputCursor& cursor, std::size_t limit) const = 0;
  [[nodiscard]] virtual Subscription watch(const AttemptKey& key,
                                           std::function<void()> changed) = 0;
};

}  // namespace rota::kube
