#pragma once

#include <deque>

#include "core/engine.h"
#include "core/job.h"
#include "rpc/schema/api.h"
#include "rpc/server/calls/link.h"
#include "rpc/server/timer.h"

namespace rota::calls {

/// Passes calls from Python clients to warm workers, and their results back. It asks the engine
/// for the workers and bookings that they need. Nothing of its own is stored: after a restart the
/// log has the workers and bookings, clients send their calls again, and workers say what they run.
class Broker final : kj::TaskSet::ErrorHandler {
 public:
  struct Options {
    std::function<JobFileReply(const JobFileRequest&, const std::string& user)> readJob;

    /// For a new pool of that user's.
    std::function<PoolCredential(const std::string&)> issueCredential;
  };

  /// Who is at the other end of a connection.
  struct Identity {
    Caller caller;
    bool maySubmit = false;

    /// Set for a pool's certificate, which is good for that pool's workers alone.
    std::optional<JobId> pool{};
  };

  /// Must last as long as the engine takes commands.
  Broker(uv_loop_t* loop, Engine& engine, Options options);

  /// Resolves once the connection has ended.
  kj::Promise<void> serve(SocketStream& socket, kj::AsyncIoStream& stream, Identity identity);

  /// How many calls wait, by job.
  std::map<JobId, std::uint64_t> backlog() const;

 private:
  struct Worker;

  struct Peer {
    Peer(SocketStream& socket, kj::AsyncIoStream& stream, Identity who)
        : link(socket, stream), identity(std::move(who)) {}

    Link link;
    Identity identity;
    std::string client{};  // A caller's.
    std::set<JobId> jobs{};
    std::size_t waitingCalls = 0;
    std::size_t waitingBytes = 0;
    Worker* worker = nullptr;
    bool isDone = false;  // Replaced or refused, and about to close.
  };

  struct Waiting {
    Peer* caller;
    Call call;
  };

  struct Worker {
    AttemptKey key;
    Peer* peer = nullptr;
    bool ready = false;
    bool unheard = false;  // Since this controller started, so it may be running any call.
    Micros since = 0;      // When it last became idle, or lost its connection.
    Micros keepIdle = 0;

    std::optional<AttemptKey> booking{};  // Once that is synced.
    bool knowsBooking = false;
    bool isListed = false;  // Among its lane's free ones.
    bool yields = false;    // It takes no further call under this booking.

    std::optional<CallId> call{};
    Peer* caller = nullptr;  // Null while the call's client has not come back for it.
    bool announced = false;
  };

  /// One job's calls, and the workers that it has booked.
  struct Lane {
    std::deque<Waiting> waiting{};
    std::set<Worker*> workers{};
    std::vector<Worker*> free{};  // May hold some that no longer are.
    std::map<CallId, Worker*> running{};
    std::map<CallId, std::string> unclaimed{};  // Results.
    std::size_t unheard = 0;
    std::size_t peakNeed = 0;              // Since the last tick.
    std::optional<std::size_t> ceiling{};  // On its workers, after a set-up has failed.
  };

  /// Keeps a prestart that fails from repeating at once.
  struct Failures {
    std::uint32_t inARow = 0;
    Micros retryAt = 0;
  };

  // broker.cpp
  void receive(Peer& peer, ToBroker&& message);
  void refuse(Peer& peer, std::string_view cause);
  void leave(Peer& peer);
  void dispatch(Lane& lane);
  bool isFree(const Worker& worker) const;
  void finish(Worker& worker);
  Peer* peerOf(const ClientId& client) const;
  void taskFailed(kj::Exception&& error) override;

  // callers.cpp
  void handle(Peer& peer, const CallerHello& hello);
  void handle(Peer& peer, const OpenCalls& open);
  void handle(Peer& peer, const FindActor& find);
  void handle(Peer& peer, const CloseCalls& close);
  void handle(Peer& peer, const Prestart& prestart);
  void handle(Peer& peer, Call&& call);
  void handle(Peer& peer, const CancelCalls& cancel);
  JobResult openCalls(const Peer& peer, const OpenCalls& open);
  void answer(const Peer& peer, BrokerAnswer reply);
  void forgetCaller(Peer& peer);
  void tellEnd(const ClientId& client, JobId id);
  void endLane(JobId job);

  /// Takes out the waiting calls that pass the test.
  static void withdraw(Lane& lane, const std::function<bool(const Waiting&)>& test);

  // workers.cpp
  void handle(Peer& peer, const WorkerHello& hello);
  void handle(Peer& peer, const SetupDone& ready);
  void handle(Peer& peer, CallResult&& result);
  void adoptWorkers();
  void observe(const Event& event, const Job* job);
  void book(const AttemptKey& key, const AttemptKey& booking);
  void unbook(Worker& worker);
  void offer(Worker& worker);
  void resume(Worker& worker, const WorkerHello& hello);
  void lose(Worker& worker, bool charged, std::string message);
  void workerEnded(const PodStatus& pod, Micros setupTimeout);
  void failSetup(JobId job, const PodStatus& pod, Micros setupTimeout);

  // staffing.cpp
  void tick();
  void staffSoon();
  void askForMore(JobId id, Lane& lane);
  std::size_t needOf(const Lane& lane) const;
  void staffLane(const Job& job, Lane& lane, Staffing& staffing);
  void staffPool(const Job& pool, Staffing& staffing);
  bool shouldRelease(const Job& job, const Lane& lane, Worker& worker) const;

  Engine& engine_;
  const State& state_;
  Options options_;
  Micros patientUntil_;
  std::size_t mostHeldBytes_ = 0;  // For one caller, since memory was last given back.

  std::map<ClientId, Peer*> callers_;
  std::map<std::string, std::size_t> callersByUser_;
  std::map<JobId, Lane> lanes_;
  std::map<GangId, Worker> workers_;
  std::map<std::pair<JobId, std::string>, Failures> failures_;  // By pool and node.

  Timer ticker_;
  kj::TaskSet tasks_{*this};
};

}  // namespace rota::calls
