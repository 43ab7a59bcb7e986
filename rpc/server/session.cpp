#include "rpc/server/session.h"

#include <kj/debug.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "core/codec.h"
#include "core/describe.h"
#include "core/describe_cluster.h"
#include "core/intake.h"
#include "core/job.h"
#include "core/questions.h"
#include "core/version.h"
#include "core/wording.h"
#include "rpc/schema/api.codec.h"
#include "rpc/server/calls/broker.h"
#include "rpc/server/insight.h"
#include "rpc/server/job_output.h"
#include "rpc/server/last_inheritance.h"
#include "rpc/server/listing.h"
#include "rpc/server/pod_session.h"
#include "rpc/server/queries.h"

namespace rota {
namespace {

constexpr std::size_t kMaxCallsInFlight = 256;
constexpr std::size_t kMaxWaitsInFlight = 20'000;
constexpr std::size_t kMaxClientName = 64;
constexpr std::size_t kMaxRolesInBatch = 100'000;
constexpr std::size_t kMaxWords = 200'000;
constexpr std::size_t kMaxPodSessionsPerUser = 256;
constexpr capnp::MessageSize kUsualReply{64, 0};

class UserServer final : public wire::User::Server {
 public:
  explicit UserServer(std::shared_ptr<Session> session)
      : session_(std::move(session)), engine_(session_->engine) {}

 protected:
  kj::Promise<void> status(StatusContext context) override {
    auto status = std::make_shared<ControllerStatus>(
        ControllerStatus{.version = version(),
                         .pid = static_cast<std::uint32_t>(getpid()),
                         .position = engine_.state().cluster.position,
                         .home = session_->options.home,
                         .http = session_->options.http,
                         .user = session_->caller.user,
                         .admin = session_->caller.admin,
                         .listen = session_->options.listen,
                         .kubernetes = session_->options.kubernetes,
                         .dashboard = session_->options.dashboard});
    if (!status->kubernetes.empty()) {
      status->kubernetesProblem = engine_.state().cluster.kubernetesProblem;
    }
    if (!context.getParams().getRequest().getDigest()) {
      return answer(context, *status);
    }
    auto [digested, fulfil] = promiseAndCallback<void>();
    session_->loop.offload(
        [status, snapshot = engine_.state().snapshot()] { status->digest = digestOf(snapshot); },
        std::move(fulfil));
    return answerLater(context, digested.then([this, status] { return whenSynced(*status); }));
  }

  kj::Promise<void> submit(SubmitContext context) override {
    const auto sent = context.getParams().getRequest();
    const auto jobs = sent.getJobs();
    // Before decoding, since a few bytes can stand for millions of empty records.
    KJ_REQUIRE(jobs.size() <= kMaxBatch, "a request may have at most 10,000 jobs");
    std::size_t roles = 0;
    for (const auto job : jobs) {
      roles += job.getSpec().getRoles().size();
    }
    KJ_REQUIRE(roles <= kMaxRolesInBatch, "a request may have at most 100,000 roles");
    const Inheritance& inheritance =
        inheritance_.of(engine_, session_->caller, sent.getInherited());
    SubmitRequest request{.jobs = codec::decodeList(jobs, [](auto job) { return decode(job); }),
                          .directory = codec::toString(sent.getDirectory()),
                          .attached = sent.getAttached()};
    context.releaseParams();
    KJ_REQUIRE(!request.attached || (!session_->client.empty() && !session_->closed),
               "attach before an attached submit");
    if (!session_->maySubmit) {
      const Refusal refusal{
          RefusalKind::forbidden,
          concat("this controller has no root, so it cannot run a job as ", session_->caller.user),
          "Submit from the account that runs it, or start your own with `rota up`."};
      return answer(context, SubmitReply{{request.jobs.size(), JobResult{0, refusal}}});
    }
    const std::string client = request.attached ? session_->client : "";
    return answer(context, SubmitReply{runCommand([&] {
                    return engine_.submit(session_->caller, std::move(request), inheritance,
                                          client);
                  })});
  }

  kj::Promise<void> control(ControlContext context) override {
    KJ_REQUIRE(context.getParams().getRequest().getJobs().size() <= kMaxBatch,
               "a request may have at most 10,000 jobs");
    const ControlRequest request = requestOf(context);
    return answer(
        context,
        ControlReply{runCommand([&] { return engine_.control(session_->caller, request); })});
  }

  kj::Promise<void> update(UpdateContext context) override {
    const UpdateRequest request = requestOf(context);
    return answer(context,
                  DoneReply{runCommand([&] { return engine_.update(session_->caller, request); })});
  }

  kj::Promise<void> scale(ScaleContext context) override {
    const ScaleRequest request = requestOf(context);
    return answer(context,
                  DoneReply{runCommand([&] { return engine_.scale(session_->caller, request); })});
  }

  kj::Promise<void> addEndpoint(AddEndpointContext context) override {
    const EndpointRequest request = requestOf(context);
    return answer(
        context,
        DoneReply{runCommand([&] { return engine_.addEndpoint(session_->caller, request); })});
  }

  kj::Promise<void> access(AccessContext context) override {
    return answerLater(context, synced(engine_).then([this, job = requestOf(context).job] {
      return whenSynced(accessTo(engine_, session_->caller, job));
    }));
  }

  kj::Promise<void> changeSecret(ChangeSecretContext context) override {
    const SecretRequest request = requestOf(context);
    return answer(
        context,
        DoneReply{runCommand([&] { return engine_.changeSecret(session_->caller, request); })});
  }

  kj::Promise<void> secrets(SecretsContext context) override {
    return answer(context, secretsOf(engine_.state(), session_->caller));
  }

  kj::Promise<void> openSession(OpenSessionContext context) override {
    KJ_REQUIRE(context.getParams().getRequest().getCommand().size() <= kMaxWords,
               "a command may have at most 200,000 words");
    const SessionRequest request = requestOf(context);
    auto refusal = refuseSession(engine_, session_->caller, request);
    if (!refusal && *session_->podSessions >= kMaxPodSessionsPerUser) {
      refusal = Refusal{RefusalKind::unavailable,
                        concat(session_->caller.user, " has ", kMaxPodSessionsPerUser,
                               " sessions open in pods, which is the limit"),
                        "End a `rota exec` or a `rota run -i` first."};
    }
    if (!refusal) {
      // It is no event, yet an admin who enters another's pod should leave a trace.
      spdlog::info("{} opens a session in pod {} of job {}", session_->caller.user,
                   podName(request.key.role, request.key.index), request.key.job);
      Launcher* launcher = engine_.launcherOf(engine_.state().livePod(request.key)->booking.node);
      context.getResults().setSession(
          serveSession(launcher->openSession(request), session_->podSessions));
    }
    return answer(context, DoneReply{std::move(refusal)});
  }

  kj::Promise<void> readJob(ReadJobContext context) override {
    JobFileRequest request = requestOf(context);
    auto reply = std::make_shared<JobFileReply>();
    auto [read, fulfil] = promiseAndCallback<void>();
    session_->loop.offload(
        [reply, &options = session_->options, request = std::move(request),
         user = session_->caller.user] { *reply = options.readJob(request, user); },
        std::move(fulfil));
    return answerLater(context, read.then([reply] { return std::move(*reply); }));
  }

  kj::Promise<void> insight(InsightContext context) override {
    InsightRequest request = requestOf(context);
    auto refusal = refuseInsight(engine_, session_->caller, request);
    if (!refusal && !request.document.empty()) {
      refusal = runCommand([&] {
        return engine_.storeInsight(session_->caller, request.job, std::move(request.document));
      });
    }
    if (refusal) {
      return answer(context, InsightReply{.refusal = std::move(refusal)});
    }
    return answerLater(context, synced(engine_).then([this, job = request.job] {
      return InsightReply{engine_.insight(job).value_or("")};
    }));
  }

  kj::Promise<void> attach(AttachContext context) override {
    const std::string client = requestOf(context).client;
    KJ_REQUIRE(!client.empty() && client.size() <= kMaxClientName, "a name is 1 to 64 bytes");
    if (client != session_->client && !session_->closed) {
      KJ_REQUIRE(session_->client.empty(), "the connection belongs to another client");
      session_->client = client;
      engine_.attach({session_->caller.user, client});
    }
    return kj::READY_NOW;
  }

  kj::Promise<void> list(ListContext context) override {
    return answer(context, listJobs(Present(engine_), requestOf(context)));
  }

  kj::Promise<void> browse(BrowseContext context) override {
    return answer(context, browseJobs(Present(engine_), requestOf(context)));
  }

  kj::Promise<void> allowed(AllowedContext context) override {
    return answer(context, allowedTo(Present(engine_), session_->caller, requestOf(context)));
  }

  kj::Promise<void> holders(HoldersContext context) override {
    KJ_REQUIRE(context.getParams().getRequest().getNodes().size() <= kMaxBatch,
               "a request may have at most 10,000 nodes");
    const HoldersRequest request = requestOf(context);
    if (!session_->options.measureHolders) {
      return answer(context, holdersOf(engine_.state(), request));
    }
    return answerLater(context,
                       session_->options.measureHolders(request).then(
                           [this](HoldersReply reply) { return whenSynced(std::move(reply)); }));
  }

  kj::Promise<void> login(LoginContext context) override {
    if (!session_->options.login) {
      const Refusal off{RefusalKind::wrongState, "this controller serves no dashboard",
                        "Start rotad without `--dashboard off`."};
      return answer(context, LoginReply{.refusal = off});
    }
    return answer(context, session_->options.login({session_->caller, session_->serial}));
  }

  kj::Promise<void> show(ShowContext context) override {
    return answer(context, showJob(Present(engine_), requestOf(context)));
  }

  kj::Promise<void> nodes(NodesContext context) override {
    return answer(context, NodesReply{nodesOf(engine_.state())});
  }

  kj::Promise<void> queues(QueuesContext context) override {
    const State& state = engine_.state();
    return answer(context, QueuesReply{queuesOf(state), usageOf(state, engine_.wallClock())});
  }

  kj::Promise<void> demand(DemandContext context) override {
    return answer(context, DemandReply{demandOf(engine_.state(), session_->broker.backlog())});
  }

  kj::Promise<void> why(WhyContext context) override {
    WhyReply reply = explainJob(Present(engine_), requestOf(context));
    const auto failure = reply.explanation.failure;
    if (!failure || refuseStranger(session_->caller, *engine_.find(reply.explanation.id), "")) {
      return answer(context, reply);
    }
    return answerLater(
        context,
        lastLinesOf(engine_, *failure).then([this, reply](std::vector<std::string> lines) mutable {
          reply.explanation.lastLines = std::move(lines);
          return whenSynced(std::move(reply));
        }));
  }

  kj::Promise<void> wait(WaitContext context) override {
    const WaitRequest request = requestOf(context);
    const auto goal = goalNamed(request.until);
    const FoundJob job = engine_.find(request.job);
    if (!goal || !job) {
      return answer(
          context, WaitReply{.refusal = goal ? noSuchJob(request.job) : noSuchGoal(request.until)});
    }
    auto reply = std::make_shared<WaitReply>();
    const auto settles = [goal, reply](const Job* now) {
      if (now == nullptr) {
        return false;
      }
      reply->reached = goal(*now);
      if (!reply->reached && !hasEnded(now->state)) {
        return false;
      }
      reply->job = summaryOf(*now);
      return true;
    };
    if (settles(&*job)) {
      return answer(context, *reply);
    }
    // Their replies are small, so waits have a limit of their own and hold up no other call.
    KJ_REQUIRE(session_->waitsInFlight < kMaxWaitsInFlight, "too many waits on one connection");
    ++session_->waitsInFlight;
    return send(context, session_->waiters.next(request.job, settles).then([this, reply] {
             return whenSynced(std::move(*reply));
           }))
        .attach(kj::defer([session = session_] { --session->waitsInFlight; }));
  }

  kj::Promise<void> watch(WatchContext context) override {
    return answerLater(context, nextEvents(requestOf(context)));
  }

  kj::Promise<void> output(OutputContext context) override {
    KJ_REQUIRE(context.getParams().getRequest().getCursors().size() <= kMaxCursors,
               "a request may have at most 256 cursors");
    return answerLater(
        context, readOutput(engine_, session_->waiters, session_->caller, requestOf(context)));
  }

 private:
  template <typename Context>
  static auto requestOf(Context& context) -> decltype(decode(context.getParams().getRequest())) {
    auto request = decode(context.getParams().getRequest());
    context.releaseParams();
    return request;
  }

  template <typename Reply>
  kj::Promise<Reply> whenSynced(Reply reply) {
    return synced(engine_).then([reply = std::move(reply)]() mutable { return std::move(reply); });
  }

  template <typename Context, typename Reply>
  kj::Promise<void> send(Context context, kj::Promise<Reply> reply) {
    context.allowCancellation();
    return reply.then([this, context](const Reply& value) mutable {
      engine_.settle();
      encode(value, context.getResults(kUsualReply).initReply());
    });
  }

  /// Sends a reply that does its own waiting for the sync.
  template <typename Context, typename Reply>
  kj::Promise<void> answerLater(Context context, kj::Promise<Reply> reply) {
    return counted(send(context, std::move(reply)));
  }

  kj::Promise<void> counted(kj::Promise<void> call) {
    session_->holdCalls(++session_->callsInFlight >= kMaxCallsInFlight);
    return call.attach(kj::defer([session = session_] {
      session->holdCalls(--session->callsInFlight >= kMaxCallsInFlight);
    }));
  }

  template <typename Context, typename Reply>
  kj::Promise<void> answer(Context context, const Reply& reply) {
    // No client sees the results before the call returns.
    encode(reply, context.getResults(kUsualReply).initReply());
    context.allowCancellation();
    return counted(synced(engine_).then([this] { engine_.settle(); }));
  }

  kj::Promise<WatchReply> nextEvents(const WatchRequest& request) {
    // An event is either synced before the read below, or resolves this.
    kj::Promise<void> changed = session_->waiters.next(request.job);
    return synced(engine_).then(
        [this, request, changed = std::move(changed)]() mutable -> kj::Promise<WatchReply> {
          WatchReply reply = readEvents(engine_, request);
          if (!request.wait || reply.refusal || !reply.events.empty()) {
            return reply;
          }
          return changed.then([this, request] { return nextEvents(request); });
        });
  }

  std::shared_ptr<Session> session_;
  Engine& engine_;
  LastInheritance inheritance_;
};

}  // namespace

capnp::Capability::Client makeUser(const std::shared_ptr<Session>& session) {
  return wire::User::Client(kj::heap<UserServer>(session));
}

}  // namespace rota
