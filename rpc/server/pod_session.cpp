#include "rpc/server/pod_session.h"

#include <kj/debug.h>

#include <algorithm>

#include "core/job.h"
#include "core/kubernetes.h"
#include "core/schema/launch.codec.h"
#include "core/spec.h"
#include "core/wording.h"
#include "core/workers.h"
#include "rpc/server/promises.h"

namespace rota {
namespace {

constexpr std::size_t kLongestInput = std::size_t{1} << 20;

class SessionServer final : public wire::Session::Server {
 public:
  SessionServer(std::unique_ptr<PodSession> session, std::shared_ptr<std::size_t> open)
      : session_(std::move(session)), open_(std::move(open)) {
    ++*open_;
  }
  SessionServer(const SessionServer&) = delete;
  SessionServer& operator=(const SessionServer&) = delete;
  ~SessionServer() { --*open_; }

 protected:
  kj::Promise<void> send(SendContext context) override {
    const SessionInput input = decode(context.getParams().getInput());
    context.releaseParams();
    KJ_REQUIRE(input.data.size() <= kLongestInput, "an input may have at most 1Mi of data");
    KJ_REQUIRE(input.signal.empty() || std::ranges::count(kStopSignals, input.signal) > 0,
               "there is no such signal");
    const bool hasData = !input.data.empty();
    KJ_REQUIRE(!hasData || !std::exchange(sending_, true), "the last data is not taken yet");
    auto [taken, fulfil] = promiseAndCallback<void>();
    session_->send(input, [this, hasData, fulfil = std::move(fulfil)] {
      sending_ = sending_ && !hasData;
      fulfil();
    });
    context.allowCancellation();
    return std::move(taken);
  }

  kj::Promise<void> receive(ReceiveContext context) override {
    KJ_REQUIRE(!std::exchange(receiving_, true), "the last receive is not answered yet");
    auto [output, fulfil] = promiseAndCallback<SessionOutput>();
    session_->receive([this, fulfil = std::move(fulfil)](SessionOutput value) {
      receiving_ = false;
      fulfil(std::move(value));
    });
    context.allowCancellation();
    return output.then([context](const SessionOutput& value) mutable {
      encode(value, context.getResults().initOutput());
    });
  }

 private:
  std::unique_ptr<PodSession> session_;
  std::shared_ptr<std::size_t> open_;
  bool sending_ = false;
  bool receiving_ = false;
};

std::optional<Refusal> refusePod(const Engine& engine, const Job& job, const AttemptKey& key) {
  const std::string name = concat("pod ", podName(key.role, key.index), " of job ", job.id);
  const Pod* pod = findLivePod(job, key);
  if (pod == nullptr) {
    return Refusal{RefusalKind::wrongState, name + " is not running",
                   concat("`rota show ", job.id, "` has its pods.")};
  }
  if (pod->state != PodState::running) {
    return Refusal{RefusalKind::wrongState, name + " has not started yet",
                   concat("Try `rota wait ", job.id, " --for running` first.")};
  }
  if (engine.launcherOf(pod->booking.node) == nullptr) {
    return Refusal{RefusalKind::unavailable,
                   concat(name, " is on node ", pod->booking.node, ", which cannot be reached")};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Refusal> refuseSession(const Engine& engine, const Caller& caller,
                                     const SessionRequest& request) {
  const FoundJob job = engine.find(request.key.job);
  if (auto refusal =
          job ? refuseStranger(caller, *job, "enter its pods") : noSuchJob(request.key.job)) {
    return refusal;
  }
  if (isCalls(*job)) {
    return Refusal{RefusalKind::wrongState,
                   concat("job ", job->id, " has only bookings, and no processes"),
                   concat("Its workers are pods of job ", job->submission->calls->pool, ".")};
  }
  const auto hasNul = [](const std::string& text) { return text.find('\0') != std::string::npos; };
  if (hasNul(request.term) || std::ranges::any_of(request.command, hasNul)) {
    return Refusal{RefusalKind::invalid, "a command cannot hold a NUL byte"};
  }
  if (request.attach && !request.command.empty()) {
    return Refusal{RefusalKind::invalid, "a session that attaches takes no command"};
  }
  if (request.port && (*request.port == 0 || request.attach || !request.command.empty())) {
    return Refusal{RefusalKind::invalid, "a session to a port takes a port above 0, and no more"};
  }
  if (request.port && !hasImage(specOf(*job))) {
    return Refusal{RefusalKind::invalid, "only a pod on Kubernetes takes a session to a port"};
  }
  return refusePod(engine, *job, request.key);
}

wire::Session::Client serveSession(std::unique_ptr<PodSession> session,
                                   std::shared_ptr<std::size_t> open) {
  return kj::heap<SessionServer>(std::move(session), std::move(open));
}

}  // namespace rota
