#pragma once

#include "core/schema/records.h"
#include "plugins/local/common/record_file.h"
#include "plugins/local/shim/control.h"
#include "plugins/local/shim/output.h"

namespace rota::local {

/// Runs one pod until its last process is gone. The calling process must be a subreaper with no
/// other children, and have all signals blocked.
class Supervisor {
 public:
  /// Starts the pod. If it throws, no process was made.
  Supervisor(const Layout& layout, ShimRequest request, std::uint64_t tag,
             const PodCgroups& cgroups, const RecordFile& record);

  /// Records the start and any silence, but not the exit.
  Exit run();

 private:
  enum class Phase : std::uint8_t {
    running,    // Until the time limit.
    overdue,    // Not started at its start deadline; a moment more tells slow from hung.
    lingering,  // The first process has ended by itself; what it left may finish its writes.
    stopping,   // The stop signal is sent; until the grace ends.
    killing,    // Again and again, since a process may fork as it is killed.
    finishing,  // Only the keeper of its storage is left, to upload and to do stageOut.
  };

  /// Why Rota ended the pod.
  struct Verdict {
    ExitCause cause;
    std::string message;
  };

  Program startProgram(const Layout& layout, const Path& programs);
  void takeOutput(Streams::Name stream, std::string_view bytes);
  void takeStartResult();
  void takeStorageNews();
  void noteStart();
  void endBriefness();
  void recordStart() const;
  void finishStorage();
  void passStorageDeadline();
  Micros storageGrace() const;
  void takeSignals();
  void reap();
  void noteOutput();
  void passDeadlines();
  void passPhaseEnd();
  void warn();
  bool diedOfWarning() const;
  void stop(Reason reason, Verdict verdict);
  void beginGrace(Micros grace);
  void signalAll(const std::vector<Process>& processes, int signal) const;
  void enter(Phase phase, Micros duration);
  std::vector<Process> tree() const;
  Exit conclude() const;

  const PodCgroups& cgroups_;
  const RecordFile& record_;
  int addressee_;
  PodContext pod_;
  std::string stopFile_;
  StopPolicy policy_;
  std::optional<TimeWarning> warning_;
  std::optional<Micros> stallLimit_;
  std::int64_t memoryLimit_;
  Fd signals_;
  Streams streams_;
  Output output_;
  Guests guests_{pod_};
  Control control_;
  Phase phase_ = Phase::running;
  Instant phaseEnd_ = kNever;
  Instant briefUntil_ = kNever;
  Instant limitDue_ = kNever;
  Instant uploadsDue_ = kNever;
  Instant warningDue_ = kNever;
  Instant silenceDue_ = kNever;
  Program program_;

  Micros killInterval_;
  std::optional<Verdict> verdict_;
  std::optional<Verdict> firstStop_;  // Also one that came after the program's own end.
  bool isSpare_ = false;  // Stopped only because its gang has succeeded, so its data counts.
  bool storageCut_ = false;
  std::optional<Exit> startFailure_;
  std::optional<int> status_;
  std::optional<Micros> startedAt_;
  std::optional<Micros> endedAt_;
  int warnedWith_ = 0;
  bool silent_ = false;
  bool treeGone_ = false;
};

}  // namespace rota::local
