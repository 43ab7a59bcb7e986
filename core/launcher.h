#pragma once

#include <functional>
#include <memory>

#include "core/schema/records.h"

namespace rota {

class Launcher;

/// Receives what launchers see, on the loop thread. Attempt reports may be late, repeated or out of
/// order. They may be lost only if a nodeFound() follows.
class ReportSink {
 public:
  virtual ~ReportSink() = default;

  /// The answer to Launcher::recover(): a node, with every attempt that it knows. It also comes
  /// unasked when the node changes, as its health does, and then before the exits that follow.
  virtual void nodeFound(Launcher& launcher, const NodeReport& report) = 0;

  /// Calls for the node may have been lost, and will be until its next nodeFound().
  virtual void nodeUnreachable(const std::string& node) = 0;

  /// The program is running. `startedAt` is the node's wall time.
  virtual void attemptStarted(const AttemptKey& key, Micros startedAt) = 0;

  /// The attempt has written nothing for its stall limit, or (false) has written again. Unlike the
  /// other reports, these keep their order, also with nodeFound().
  virtual void attemptSilent(const AttemptKey& key, bool silent) = 0;

  /// All of the attempt's endpoints, whenever one changes. These keep their order too.
  virtual void endpointsChanged(const AttemptKey& key,
                                const std::vector<EndpointReport>& endpoints) = 0;

  /// Every process of the attempt is gone, and all its output can be read.
  virtual void attemptEnded(Launcher& launcher, const AttemptKey& key, const Exit& exit) = 0;
};

/// Ends a subscription when it is destroyed, which is safe inside its own callback.
using Subscription = std::shared_ptr<void>;

/// A command inside a pod, or the pod's own. Destroying it hangs up and drops the callbacks, which
/// is safe inside one. They are never called during a call.
class PodSession {
 public:
  virtual ~PodSession() = default;

  /// Calls `taken` once there is room for more. Until then, send only inputs without data.
  virtual void send(const SessionInput& input, std::function<void()> taken) = 0;

  /// Calls `done` with the next output, or with the end. One call waits at a time.
  virtual void receive(std::function<void(SessionOutput)> done) = 0;
};

/// Runs attempts, which outlive the controller and this object.
///
/// Call on the loop thread; nothing waits for a process. Results reach the ReportSink given at
/// construction, never during a call.
class Launcher {
 public:
  virtual ~Launcher() = default;

  /// Starts the attempt unless it was ever started or stopped. Safe to repeat, also across a crash
  /// and after forget(). An attempt booked in another boot is not started, and is reported lost.
  /// Of a container's `group`, the last call counts.
  virtual void start(const Launch& launch) = 0;

  /// Lets the attempt read `reason`, sends its stop signal, and kills it after its grace. Safe to
  /// repeat: the first call counts. An unknown attempt is reported as stopped, and can never start.
  virtual void stop(const AttemptKey& key, Reason reason) = 0;

  /// The attempt's exit is in the log, and need not be reported again. Its output stays.
  virtual void forget(const AttemptKey& key) = 0;

  /// Reports each node through nodeFound(), including attempts that ended while nobody listened.
  /// Safe to repeat. A matching pid alone never proves identity.
  virtual void recover() = 0;

  /// Opens what is not open yet in a running attempt, in place of its Launch's `access`. Safe to
  /// repeat: the last call counts. Does nothing to any other attempt.
  virtual void serve(const PodAccess& access) = 0;

  /// Finds out which of these exist on each node, and calls nodeFound() if that changes its info.
  virtual void survey(const std::vector<std::string>& hostPaths) = 0;

  /// Removes, in the background, what forgotten attempts have left beyond the limit.
  virtual void pruneOutput(const KeepLimit& limit) = 0;

  /// If it cannot be opened, the first output has the problem.
  [[nodiscard]] virtual std::unique_ptr<PodSession> openSession(const SessionRequest& request) = 0;

  /// Reads up to `limit` bytes of each stream, of a running or ended attempt. An unknown attempt
  /// has no output. Calls `done` exactly once, possibly before it returns.
  virtual void readOutput(const OutputCursor& cursor, std::size_t limit,
                          std::function<void(OutputChunk)> done) = 0;

  /// Calls `changed`, never before it returns, whenever the attempt's output may have grown.
  [[nodiscard]] virtual Subscription watchOutput(const AttemptKey& key,
                                                 std::function<void()> changed) = 0;

  /// Measures what the running attempts use. Calls `done` exactly once, possibly before it returns,
  /// and with nothing if this launcher cannot measure.
  virtual void sample(const std::function<void(NodeSample)>& done) { done({}); }
};

}  // namespace rota
