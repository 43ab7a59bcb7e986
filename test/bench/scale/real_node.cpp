// Whether many pods, or one that writes without pause, slow anything else down.

#include <fcntl.h>
#include <kj/debug.h>
#include <kj/io.h>
#include <sys/file.h>

#include "core/wording.h"
#include "test/bench/scale/measures.h"

namespace rota::bench {
namespace {

constexpr int kRealPods = 2000;
constexpr std::int64_t kOutputBytes = 1'000'000'000;
constexpr std::size_t kFewestStarts = 50;

class RealNode {
 public:
  RealNode(const std::filesystem::path& directory, int shrink)
      : daemon_(directory), client_(daemon_.connect()), fewestStarts_(kFewestStarts / shrink) {}

  Client& client() { return client_; }

  /// The pods book nothing, so that any number fits.
  JobId submit(std::vector<std::string> command, std::uint32_t pods = 1) {
    JobSpec spec{.roles = {{.command = std::move(command), .resources = Resources()}}};
    if (pods > 1) {
      spec.array = {{{1, pods}}};
    }
    return idOf(client_.submit(Client::requestFor(std::move(spec))));
  }

  void await(JobId job, const std::string& state) {
    ensure(client_.wait({job, state}).value().reached, client_.why({job}).explanation.message);
  }

  OutputChunk outputOf(JobId job, std::int64_t offset) {
    const PodStatus pod = client_.show({job}).job.pods.at(0);
    return client_.output({job, {{pod.key, pod.node, offset}}}).outputs.at(0).chunk;
  }

  /// Starts one job after another, and asks about `running`, for as long as `goesOn` holds.
  Rows measure(const std::string& when, JobId running, const std::function<bool()>& goesOn) {
    std::vector<double> starts;
    const Latencies reads = probeDuring(daemon_, {{"running", [running] { return running; }}}, [&] {
      while (starts.size() < fewestStarts_ || goesOn()) {
        starts.push_back(timeStart());
      }
    });
    return {{"Real node " + when + ": show, p99 ms", "under 10", reads.show},
            {"  submit to process start, median ms", "", median(starts)},
            {"  the longest, ms", "", std::ranges::max(starts)}};
  }

 private:
  double timeStart() {
    const auto submitted = std::chrono::system_clock::now().time_since_epoch();
    const JobId job = submit({"date", "+%s%N"});
    await(job, "finished");
    const std::chrono::nanoseconds started(std::stoll(outputOf(job, 0).out));
    return Milliseconds(started - submitted).count();
  }

  Daemon daemon_;
  Client client_;
  std::size_t fewestStarts_;
};

}  // namespace

Rows measureRealNode(const std::filesystem::path& directory, int shrink) {
  // Pods that wait for this lock end with this process, however that ends.
  const std::string lockFile = directory / "lock";
  int opened = -1;
  KJ_SYSCALL(opened = open(lockFile.c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0600));
  kj::AutoCloseFd lock(opened);
  KJ_SYSCALL(flock(lock, LOCK_EX));
  const std::vector<std::string> waitForLock{"flock", "--shared", lockFile, "true"};

  RealNode node(directory, shrink);
  Client& client = node.client();
  const JobId bystander = node.submit(waitForLock);
  node.await(bystander, "running");
  const auto never = [] { return false; };
  Rows rows = node.measure("when quiet", bystander, never);

  const std::int64_t bytes = kOutputBytes / shrink;
  const JobId writer = node.submit({"sh", "-c", concat("yes 'a line of a log' | head -c ", bytes)});
  rows = rows + node.measure("while a pod writes 1 GB", bystander,
                             [&] { return !client.show({writer}).job.summary.endedAt; });
  node.await(writer, "finished");
  ensure(node.outputOf(writer, -1).outOffset == bytes, "the pod's output was not all kept");

  const std::uint32_t pods = kRealPods / shrink;
  const JobId crowd = node.submit(waitForLock, pods);
  const auto someStart = [&] { return client.show({crowd}).job.tasks.value().running < pods; };
  rows = rows + node.measure("while 2,000 pods start", bystander, [&] {
    ensure(client.show({crowd}).job.tasks.value().failed == 0,
           client.why({crowd}).explanation.message);
    return someStart();
  });
  rows = rows + node.measure("while they run", bystander, never);
  ensure(!someStart(), "the pods did not all run at once");
  lock = nullptr;
  node.await(crowd, "finished");
  node.await(bystander, "finished");
  return rows;
}

}  // namespace rota::bench
