#pragma once

#include <random>

#include "core/launcher.h"
#include "plugins/local/health.h"
#include "plugins/local/hostfiles.h"
#include "plugins/local/pod_use.h"
#include "plugins/local/shim_link.h"
#include "plugins/local/start_queue.h"
#include "plugins/local/sweeper.h"
#include "plugins/local/write_watcher.h"
#include "plugins/local/zygote_link.h"

namespace rota::local {

/// The attempts of this node that are not forgotten.
///
/// Their records are the truth. Whatever happens, to an attempt of this launcher or of an earlier
/// one, the record is read again and acted on.
class Attempts {
 public:
  struct Settings {
    Layout layout;
    Path shim;
    std::string boot;
    std::vector<CgroupPlace> cgroups;
    std::int64_t outputLimit;
  };

  /// Called at once, also from within the methods below, and possibly again.
  struct Listener {
    std::function<void(const AttemptKey&, Micros)> started;
    std::function<void(const AttemptKey&, bool)> silent;
    std::function<void(const AttemptKey&, const std::vector<EndpointReport>&)> endpoints;
    std::function<void(const AttemptKey&, const Exit&)> ended;
  };

  Attempts(uv_loop_s* loop, Settings settings, Health& health, Listener listener);

  // As in Launcher.
  void start(const Launch& launch);
  void stop(const AttemptKey& key, Reason reason);
  void forget(const AttemptKey& key);
  void serve(const PodAccess& access);
  std::unique_ptr<PodSession> openSession(const SessionRequest& request);

  /// Takes on every record on disk.
  void adoptAll();

  std::vector<FoundAttempt> list() const;
  std::vector<AttemptKey> keys() const;
  std::vector<RunningAttempt> running() const;

 private:
  struct Attempt {
    AttemptRecord record;                         // Its exit is set only once it is final.
    std::string whyUnrecorded{};                  // Set if it has no file, and so can never start.
    std::optional<ZygoteLink::Ticket> request{};  // Until it is claimed or has ended.
    std::unique_ptr<Launch> launch{};             // While the health check before it runs.
    std::optional<Exit> failure{};                // While the health check after it runs.
    Reason stopReason = Reason::none;             // Of the first stop that this launcher got.
    Fd shim{};
    std::unique_ptr<Poll> shimEnd{};
    std::unique_ptr<PodAccess> access{};  // Until its program runs.
    std::unique_ptr<ShimLink> link{};     // From its first serve(), to keep their order.
    std::vector<EndpointReport> endpoints{};
  };

  Attempt* find(const std::string& name);
  Attempt& findOrOffer(const AttemptKey& key);
  void startNow(const Launch& launch);
  void startWaiting();
  void checkBeforeLaunch(Attempt& attempt, const Launch& launch);
  void requestShim(Attempt& attempt, const Launch& launch);
  void refresh(Attempt& attempt);
  void sendAccess(Attempt& attempt);
  void readEndpoints(Attempt& attempt);
  void setEndpoints(Attempt& attempt, std::vector<EndpointReport> endpoints);
  void removeLeftovers() const;
  void followShim(Attempt& attempt);
  void loseShim(Attempt& attempt);
  void withdraw(Attempt& attempt, const Exit& exit);
  void finishSwept(Attempt& attempt);
  bool needsReview(const Attempt& attempt, const AttemptRecord& record) const;
  void checkAfterFailure(Attempt& attempt, const Exit& failure);
  bool abandonReview(Attempt& attempt, Reason stop);
  void endReview(Attempt& attempt, const Exit& exit);
  void release(Attempt& attempt);
  void end(Attempt& attempt, const Exit& exit);
  bool retire(const AttemptKey& key) const;
  std::optional<RecordFile> fileOf(const Attempt& attempt) const;

  uv_loop_s* loop_;
  Settings settings_;
  Health& health_;
  Listener listener_;
  std::map<std::string, Attempt> attempts_;  // By name.
  std::set<AttemptKey> unmarked_;            // Forgotten, with no room for a tombstone.
  bool adopted_ = false;
  std::mt19937_64 tags_;
  Hostfiles hostfiles_;
  StartQueue starts_;
  Timer nextStarts_{loop_, [this] { startWaiting(); }};
  Sweeper sweeper_;
  WriteWatcher watcher_;
  ZygoteLink zygote_;
};

}  // namespace rota::local
