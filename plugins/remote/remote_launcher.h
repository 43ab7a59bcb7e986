#pragma once

#include <list>

#include "core/engine.h"
#include "plugins/remote/hostfile_compression.h"
#include "plugins/remote/schema/agent.codec.h"
#include "rpc/server/pacer.h"

namespace rota::remote {

/// One node's launcher, through whichever agent is connected for it. Calls are dropped while there
/// is none. Nothing that the agent says is trusted.
class RemoteLauncher final : public Launcher, kj::TaskSet::ErrorHandler {
 public:
  /// Numbers a connection. It is never 0.
  using Turn = std::uint64_t;

  /// The starts and stops of a large gang wait for `pacer`.
  RemoteLauncher(Engine& engine, Pacer& pacer, std::string name)
      : engine_(engine), pacer_(pacer), name_(std::move(name)) {}
  ~RemoteLauncher() noexcept override {}  // NOLINT(modernize-use-equals-default): KJ's may throw.

  bool isConnected() const { return agent_.has_value(); }
  bool hasTurn(Turn turn) const { return isConnected() && turn == turn_; }

  /// `hangUp` is called when the turn ends. `compressor` is null for an agent that is too old.
  Turn connect(wire::Agent::Client agent, HostfileCompressor* compressor,
               std::function<void()> hangUp);
  void disconnect(Turn turn);

  /// Whether the agent that is connected answers. If not, it has been disconnected.
  kj::Promise<bool> probe();

  // The reports of the agent whose turn it is.
  std::optional<Refusal> found(NodeReport report);
  void started(const AttemptKey& key, Micros startedAt);
  void silent(const AttemptKey& key, bool silent);
  void endpointsChanged(const AttemptKey& key, std::vector<EndpointReport> endpoints);
  void ended(const AttemptKey& key, Exit exit);
  void grown(const AttemptKey& key);

  void start(const Launch& launch) override;
  void stop(const AttemptKey& key, Reason reason) override;
  void forget(const AttemptKey& key) override;
  void recover() override;
  void serve(const PodAccess& access) override;
  void survey(const std::vector<std::string>& hostPaths) override;
  void pruneOutput(const KeepLimit& limit) override;
  [[nodiscard]] std::unique_ptr<PodSession> openSession(const SessionRequest& request) override;
  void readOutput(const OutputCursor& cursor, std::size_t limit,
                  std::function<void(OutputChunk)> done) override;
  [[nodiscard]] Subscription watchOutput(const AttemptKey& key,
                                         std::function<void()> changed) override;
  void sample(const std::function<void(NodeSample)>& done) override;

 private:
  using Watcher = std::shared_ptr<std::function<void()>>;

  /// Every call for an attempt but its start goes through this, so that none overtakes one that
  /// waits.
  wire::Agent::Client& inOrder();
  void sendLater(std::function<void()> call);
  void sendFirstUnsent();
  void sendStart(const Launch& launch);
  void sendStop(const AttemptKey& key, Reason reason);

  template <typename Call>
  void send(Call call);
  template <typename Call>
  void sendIfKnown(Call call, std::function<void()> unknown);
  template <typename Method>
  void sendKey(Method method, const AttemptKey& key);
  void fail(Turn turn, const kj::Exception& error);
  void taskFailed(kj::Exception&& error) override;

  /// The node that the attempt is live on, or runs on unknown to the log; or null.
  const std::string* nodeOf(const AttemptKey& key) const;
  bool isLiveHere(const AttemptKey& key) const;
  bool isLiveElsewhere(const AttemptKey& key) const;
  void wakeWatchers();

  Engine& engine_;
  Pacer& pacer_;
  std::string name_;
  std::optional<wire::Agent::Client> agent_;
  HostfileCompressor* compressor_ = nullptr;
  std::function<void()> hangUp_;
  Turn turn_ = 0;
  bool reported_ = false;  // The engine has had this turn's nodeFound().
  std::map<AttemptKey, std::set<Watcher>> watchers_;
  std::list<std::function<void()>> unsent_;
  kj::TaskSet calls_{*this};
};

}  // namespace rota::remote
