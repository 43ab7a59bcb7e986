#pragma once

#include <deque>

#include "core/engine.h"
#include "core/node.h"
#include "test/sim/world/sim_clock.h"
#include "test/sim/world/witness.h"

namespace rota::sim {

/// Programs that a SimNode treats specially. Any other runs until it is told how it ends.
inline const std::string kMissingProgram = "missing";
inline const std::string kStubbornProgram = "stubborn";  // Ignores its stop signal.
inline const std::string kHangingProgram = "hanging";    // Never gets as far as running.

/// A machine, its launcher, and the link to the engine. Nothing crosses the link until it is told
/// to. Calls keep their order. Reports do not, except that none overtakes one on the node, on
/// silence or on endpoints.
///
/// A node of Kubernetes is one too. kUnbound is one that holds the pending pods, and runs nothing.
class SimNode final : public Launcher {
 public:
  struct Process {
    Launch launch;
    std::optional<Micros> startedAt{};
    std::optional<Micros> limitAt{};

    /// Once it is being stopped: how it will have ended, and when it is killed.
    std::optional<Exit> ending{};
    Micros killAt = 0;
    bool silent = false;
    bool accepting = true;
    std::vector<EndpointReport> endpoints{};
  };

  SimNode(NodeInfo info, const SimClock& clock, const Witnesses& witnesses);

  void start(const Launch& launch) override;
  void stop(const AttemptKey& key, Reason reason) override;
  void forget(const AttemptKey& key) override;
  void recover() override;
  void serve(const PodAccess& access) override;
  void survey(const std::vector<std::string>& hostPaths) override;
  /// At worst, which also takes what keeps a forgotten attempt from starting again.
  void pruneOutput(const KeepLimit& limit) override;
  std::unique_ptr<PodSession> openSession(const SessionRequest& request) override;
  void readOutput(const OutputCursor& cursor, std::size_t limit,
                  std::function<void(OutputChunk)> done) override;
  Subscription watchOutput(const AttemptKey& key, std::function<void()> changed) override;

  // The machine.

  const NodeInfo& info() const { return info_; }
  const std::map<AttemptKey, Process>& processes() const { return processes_; }

  /// Those that are not forgotten.
  const std::map<AttemptKey, Exit>& exits() const { return exits_; }

  /// The process tree ends: as `exit` says, unless it is being stopped.
  void end(AttemptKey key, Exit exit);

  /// Ends the process if it has had its stop signal and heeds it.
  bool heedSignal(const AttemptKey& key);

  /// Says whether that is a change, for a running process with a stall limit.
  bool setSilent(const AttemptKey& key, bool silent);

  /// Whether its endpoints take connections. Says whether that changes any.
  bool setAccepting(const AttemptKey& key, bool accepting);

  /// The folders that a survey finds.
  std::set<std::string> hostPaths;

  /// While the node is slow, attempts are taken on and do not start.
  bool isSlow() const { return slow_; }
  void setSlow(bool slow);

  /// While it is sick, its health command fails. That shows at the next launch or failure.
  bool isSick() const { return sick_; }
  void setSick(bool sick);

  /// The tree is swept a moment later, and the attempt is then lost.
  void killSupervisor(const AttemptKey& key);

  /// The process goes, and all record of it, as when someone clears the launcher's directory.
  void wipe(const AttemptKey& key);

  /// Leaves the link cut. The node may come back with other hardware.
  void reboot(bool keepsExits, std::optional<NodeInfo> hardware = std::nullopt);

  /// Time limits and graces, on the steady clock.
  std::optional<Micros> nextDeadline() const;
  void enforceDeadlines();

  // Kubernetes.

  bool isOfKubernetes() const { return info_.kubernetes.has_value(); }
  bool isUnbound() const { return info_.name == kUnbound; }
  bool hasRoomFor(const Launch& launch) const;

  /// Hands a pending pod over, as another scheduler does.
  void bind(const AttemptKey& key, SimNode& node);
  const SimNode& boundTo(const AttemptKey& key) const { return *boundTo_.at(key); }

  /// Someone deletes the pod, or its kubelet turns it away.
  void disrupt(const AttemptKey& key, ExitCause cause = ExitCause::disrupted);

  /// Pods of others now hold this many thousandths of a CPU.
  void setHeldByOthers(std::int64_t cpu);
  void setCordoned(bool cordoned);

  // The link.

  bool isCut() const { return cut_; }
  void cut();
  void heal();

  /// The link is cut, and the attempt reports that had not left are lost.
  void killAgent();

  /// The link is cut, and no report arrives, not even of that.
  void loseApi();

  /// A controller has started (`sink`) or is gone (null). All that was under way is lost.
  void connect(Engine* sink);

  /// Since when the running controller has been without this node, if it is.
  std::optional<Micros> silentSince() const { return silentSince_; }

  bool hasCalls() const { return !calls_.empty(); }
  void deliverCall();

  /// How many of the oldest reports could arrive next. `index` counts among those.
  std::size_t deliverableReports() const;
  void deliverReport(std::size_t index);

  /// These refuse a report that keeps its order.
  bool repeatReport(std::size_t index);
  bool loseReport(std::size_t index);

 private:
  struct Report {
    enum class Kind { found, unreachable, silent, endpoints, bound, waits, started, ended };

    bool isOrdered() const { return kind != Kind::started && kind != Kind::ended; }

    Kind kind = Kind::found;
    FoundAttempt attempt{};
    NodeReport node{};
    int link = 0;
    std::map<AttemptKey, std::string> bound{};
  };

  void send(Call call);
  void obey(const Call& call);
  void report(Report report);
  void reportNode();
  void spawn(const Launch& launch);
  void run(Process& process);
  void reportWait(const Process& process);
  PodWait wait() const;
  bool reportEndpoints(Process& process);
  void takeSurvey(const std::vector<std::string>& paths);
  bool passesHealthCheck();
  void stopProcess(const Call& call);
  void signal(Process& process, ExitCause cause);
  void record(const AttemptKey& key, const Exit& exit);

  NodeInfo info_;
  const SimClock& clock_;
  const Witnesses& witnesses_;
  bool slow_ = false;
  bool sick_ = false;
  int boots_ = 1;
  std::map<AttemptKey, Process> processes_;
  std::map<AttemptKey, Exit> exits_;
  std::set<AttemptKey> markers_;  // Started or stopped in this boot.
  std::map<AttemptKey, SimNode*> boundTo_;

  Engine* sink_ = nullptr;
  bool cut_ = false;
  int link_ = 0;            // Counts connections.
  bool linkKnown_ = false;  // The engine has heard of this one, so its calls use it.
  std::optional<Micros> silentSince_;
  std::deque<Call> calls_;
  std::deque<Report> reports_;
};

}  // namespace rota::sim
