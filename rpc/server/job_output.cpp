#include "rpc/server/job_output.h"

#include <algorithm>
#include <sstream>

#include "core/job.h"
#include "core/kubernetes.h"
#include "core/spec.h"
#include "core/task_ranges.h"
#include "core/wording.h"

namespace rota {
namespace {

constexpr std::size_t kBytesPerReply = std::size_t{256} * 1024;  // Of each stream.
constexpr std::int64_t kTailBytes = 4096;
constexpr std::size_t kTailLines = 10;

kj::Promise<OutputChunk> read(const Engine& engine, const OutputCursor& cursor, std::size_t limit) {
  Launcher* launcher = engine.outputOf(cursor.node);
  if (launcher == nullptr) {
    return OutputChunk{
        .outOffset = cursor.outOffset,
        .errOffset = cursor.errOffset,
        .problem = cursor.node.empty() || isKubernetesNode(engine.state().cluster, cursor.node)
                       ? "rotad was started without its Kubernetes cluster"
                       : concat("node ", cursor.node, " cannot be reached")};
  }
  auto [promise, fulfil] = promiseAndCallback<OutputChunk>();
  launcher->readOutput(cursor, limit, std::move(fulfil));
  return std::move(promise);
}

std::optional<Refusal> refuse(const Caller& caller, const Job& job, const OutputRequest& request) {
  for (const OutputCursor& cursor : request.cursors) {
    // The key becomes a file's name, so its role must be one that resolve() has passed.
    if (cursor.key.job != job.id || !rankOf(specOf(job), cursor.key.role, cursor.key.index)) {
      return Refusal{RefusalKind::notFound, concat("job ", job.id, " has no pod ",
                                                   podName(cursor.key.role, cursor.key.index))};
    }
  }
  return refuseStranger(caller, job, "read its output");
}

bool isOver(const Job& job, const AttemptKey& key) {
  return findLivePod(job, key) == nullptr &&
         (hasEnded(job.state) || key.attempt < nextAttempt(job, key.task) ||
          contains(job.finishedTasks, key.task) || contains(job.failedTasks, key.task));
}

/// Whether the node is away, but not yet lost.
bool mayReturn(const Engine& engine, const std::string& name) {
  const auto& nodes = engine.state().cluster.nodes;
  return engine.outputOf(name) == nullptr && nodes.contains(name) &&
         nodes.at(name).state != NodeState::lost;
}

/// Resolves when there may be more to tell.
kj::Promise<void> news(const Engine& engine, EventWaiters& waiters, const OutputRequest& request) {
  auto [grown, fulfil] = promiseAndCallback<void>();
  std::vector<Subscription> subscriptions;
  for (const OutputCursor& cursor : request.cursors) {
    if (Launcher* launcher = engine.outputOf(cursor.node)) {
      subscriptions.push_back(launcher->watchOutput(cursor.key, fulfil));
    }
  }
  // Without its callback the promise would break.
  return grown.attach(std::move(subscriptions), std::move(fulfil))
      .exclusiveJoin(waiters.next(request.job));
}

kj::Promise<OutputReply> readNow(Engine& engine, const Job& job, const OutputRequest& request) {
  auto reads = kj::heapArrayBuilder<kj::Promise<AttemptOutput>>(request.cursors.size());
  for (const OutputCursor& cursor : request.cursors) {
    reads.add(
        read(engine, cursor, kBytesPerReply / request.cursors.size())
            .then([&engine, node = cursor.node, over = isOver(job, cursor.key)](OutputChunk chunk) {
              // Otherwise nothing takes files away, and the pod was lost before it had any.
              const Cluster& cluster = engine.state().cluster;
              chunk.absent &= cluster.retention.output != KeepLimit() || cluster.restoredAt;
              const bool complete =
                  over && !chunk.more && (chunk.problem.empty() || !mayReturn(engine, node));
              return AttemptOutput{std::move(chunk), complete};
            }));
  }
  return synced(engine)
      .then([all = kj::joinPromises(reads.finish())]() mutable { return std::move(all); })
      .then([&engine, id = job.id, after = request.waitAfter](kj::Array<AttemptOutput> outputs) {
        OutputReply reply;
        std::ranges::move(outputs, std::back_inserter(reply.outputs));
        if (after) {
          engine.history().scanEvents(*after, id, [&reply](const Event& /*event*/) {
            reply.jobChanged = true;
            return false;
          });
        }
        return reply;
      });
}

bool tellsNothing(const OutputReply& reply) {
  return !reply.jobChanged && std::ranges::all_of(reply.outputs, [](const AttemptOutput& output) {
    const OutputChunk& chunk = output.chunk;
    return !output.complete && chunk.out.empty() && chunk.err.empty() && chunk.problem.empty();
  });
}

void appendLastLines(const std::string& tail, std::int64_t end, std::vector<std::string>& lines) {
  std::vector<std::string> found;
  std::istringstream stream(tail);
  for (std::string line; std::getline(stream, line);) {
    // A progress bar redraws its line, and only the last drawing was left on the screen.
    line.erase(line.find_last_not_of('\r') + 1);
    line.erase(0, line.rfind('\r') + 1);
    found.push_back(std::move(line));
  }
  const bool beginsMidLine = end > std::ssize(tail) && found.size() > 1;
  const std::size_t count = std::min(found.size() - (beginsMidLine ? 1 : 0), kTailLines);
  lines.insert(lines.end(), found.end() - static_cast<std::ptrdiff_t>(count), found.end());
}

}  // namespace

kj::Promise<OutputReply> readOutput(Engine& engine, EventWaiters& waiters, const Caller& caller,
                                    const OutputRequest& request) {
  const FoundJob job = engine.find(request.job);
  if (auto refusal = job ? refuse(caller, *job, request) : noSuchJob(request.job)) {
    return synced(engine).then([refusal] { return OutputReply{.refusal = refusal}; });
  }
  if (!request.waitAfter) {
    return readNow(engine, *job, request);
  }
  // Subscribes before it reads, so that nothing falls between the two.
  kj::Promise<void> more = news(engine, waiters, request);
  return readNow(engine, *job, request)
      .then([&engine, &waiters, &caller, request,
             more = std::move(more)](OutputReply reply) mutable -> kj::Promise<OutputReply> {
        if (!tellsNothing(reply)) {
          return reply;
        }
        return more.then([&engine, &waiters, &caller, request] {
          return readOutput(engine, waiters, caller, request);
        });
      });
}

kj::Promise<std::vector<std::string>> lastLinesOf(const Engine& engine, const PodStatus& pod) {
  return read(engine, {pod.key, pod.node, -kTailBytes, -kTailBytes}, kTailBytes)
      .then([](const OutputChunk& chunk) {
        std::vector<std::string> lines;
        appendLastLines(chunk.out, chunk.outOffset, lines);
        appendLastLines(chunk.err, chunk.errOffset, lines);
        return lines;
      });
}

}  // namespace rota
