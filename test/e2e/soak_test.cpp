// Short jobs on three agents, while the daemons are killed, terminated and frozen at random.
// ROTA_SOAK_SEED chooses the blows. Where each lands also depends on the machine's timing.

#include <csignal>
#include <fstream>
#include <future>
#include <random>
#include <set>

#include "plugins/local/common/layout.h"
#include "plugins/local/common/record_file.h"
#include "rpc/client.h"
#include "test/e2e/harness/fixture.h"
#include "test/e2e/harness/saboteur.h"

namespace rota::e2e {
namespace {

/// Submits on a thread of its own, so that calls are under way when a blow falls.
class SoakFeeder {
 public:
  SoakFeeder(const Path& home, const Path& directory) {
    std::promise<void> connecting;
    const std::future<void> connected = connecting.get_future();
    ids_ = std::async(std::launch::async,
                      [this, home, directory, connecting = std::move(connecting)]() mutable {
                        Client client({.home = home});
                        connecting.set_value();
                        return feed(client, directory);
                      });
    connected.wait();
  }
  ~SoakFeeder() { allow(kGiveUp); }

  static constexpr int kJobs = 10'000;
  static int exitCodeOf(int number) { return number % 10 == 3 ? 3 : 0; }
  static std::uint32_t podsOf(int number) { return number % 50 == 7 ? 2 : 1; }

  /// Lets it go on until it has submitted this many.
  void allow(int jobs) {
    allowed_ = jobs;
    allowed_.notify_one();
  }

  bool isDone() const {
    return ids_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

  /// By the jobs' numbers.
  std::vector<JobId> ids() { return ids_.get(); }

 private:
  static constexpr int kGiveUp = -1;

  static JobSpec specOf(int number) {
    // A few outlast a node's timeout, and so become strays that are stopped when it returns.
    const char* work = number % 100 == 1 ? "sleep 3" : number % 4 == 0 ? "sleep 0.05" : ":";
    const std::string script =
        concat("echo $ROTA_JOB_ID $ROTA_ATTEMPT $ROTA_INDEX $ROTA_NODE >>runs; echo first; ", work,
               "; echo last; exit ", exitCodeOf(number));
    JobSpec spec{.roles = {{.replicas = podsOf(number), .command = {"sh", "-c", script}}}};
    if (number % 20 == 12) {
      spec.roles[0].resources = Resources{.cpu = kWhole, .memory = 64 << 20, .gpu = kWhole};
    }
    if (number % 40 == 8) {
      spec.endpoints = {{.name = "web"}};  // For a pod's folder, and a guest.
    }
    return spec;
  }

  std::vector<JobId> feed(Client& client, const Path& directory) {
    std::vector<JobId> ids;
    for (int number = 0; number < kJobs; ++number) {
      allowed_.wait(number);
      if (allowed_ == kGiveUp) {
        break;
      }
      const JobResult result = client
                                   .submit({.jobs = {{specOf(number)}},
                                            .directory = directory,
                                            .inherited = {.env = {{"PATH", "/usr/bin:/bin"}}}})
                                   .results.at(0);
      if (result.refusal) {
        throw Refused(*result.refusal);
      }
      ids.push_back(result.id);
    }
    return ids;
  }

  std::atomic<int> allowed_ = 0;
  std::future<std::vector<JobId>> ids_;
};

class SlowSoak : public SiteTest {
 protected:
  static constexpr int kRounds = 250;
  static constexpr int kJobsInRound = SoakFeeder::kJobs / kRounds;

  void SetUp() override {
    const char* seed = std::getenv("ROTA_SOAK_SEED");
    random_.seed(seed != nullptr ? std::stoull(seed) : 1);
    std::cout << "ROTA_SOAK_SEED=" << (seed != nullptr ? seed : "1") << '\n';
    startController(flags_);
    flags_ = flags_ + Words{"--listen", address()};
    for (const std::string& node : nodes_) {
      startAgent(node);
    }
    noteCgroups();
    awaitRest();
    descriptors_ = descriptorsByDaemon();
  }

  std::vector<JobId> runJobsUnderBlows() {
    Saboteur saboteur(*this, flags_);
    SoakFeeder feeder(home, work);
    for (int round = 0; round < kRounds; ++round) {
      // Only just after fresh pods have started, so that every round hits work in progress.
      const std::string victim = anyDaemon();
      saboteur.waitFor("the victim's return", [&] { return saboteur.isUp(victim); });
      const int starts = std::max(countRuns(), round * kJobsInRound) + between(1, kJobsInRound / 4);
      feeder.allow(round * kJobsInRound + kJobsInRound / 2);
      saboteur.waitFor(concat("the pods of round ", round), [&] { return countRuns() >= starts; });
      feeder.allow((round + 1) * kJobsInRound);
      strikeSoon(saboteur, victim, round, 5);
      // These meet another outage, or a recovery.
      while (between(1, 4) == 1) {
        strikeSoon(saboteur, between(1, 2) == 1 ? victim : anyDaemon(), round, 100);
      }
    }
    saboteur.waitFor("the last submission", [&] { return saboteur.areAllUp() && feeder.isDone(); });
    saboteur.waitFor("the end of every job", [&] { return rota({"list", "--ids"}) == Result{}; });
    std::cout << "SIGKILL " << blows_[SIGKILL] << ", SIGTERM " << blows_[SIGTERM] << ", SIGSTOP "
              << blows_[SIGSTOP] << " (" << longStops_ << " past the node timeout)\n";
    return feeder.ids();
  }

  /// What the pods wrote down, against what the log says.
  void checkAttempts(const std::vector<JobId>& ids) const {
    std::set<std::string> runs;
    for (const std::string& run : linesOf(read("runs"))) {
      EXPECT_TRUE(runs.insert(run).second) << "job, attempt, pod and node ran twice: " << run;
    }
    const History history = readHistory(ids.front());
    for (const std::string& run : runs) {
      EXPECT_TRUE(history.placed.contains(run)) << "it ran, and was never placed: " << run;
    }
    for (const std::string& run : history.exited) {
      EXPECT_TRUE(runs.contains(run)) << "it has an exit, and never ran: " << run;
    }
    EXPECT_EQ(history.outcomes.size(), ids.size());
    for (int number = 0; number < std::ssize(ids); ++number) {
      const auto ended = history.outcomes.find(ids[number]);
      EXPECT_EQ(ended == history.outcomes.end() ? "no end" : ended->second,
                SoakFeeder::exitCodeOf(number) == 0 ? "finished 0" : "failed 3")
          << "job " << ids[number];
    }
    EXPECT_GT(history.lostAttempts, 0) << "no outage was long enough to lose a pod";
    std::cout << history.outcomes.size() << " jobs, " << history.placed.size() << " attempts, "
              << runs.size() << " of which ran, " << history.lostAttempts << " lost in "
              << history.lostNodes << " losses of a node\n";
  }

  void checkOutput(const std::vector<JobId>& ids) const {
    for (int number = 0; number < std::ssize(ids); number += 41) {
      const std::string job = concat(ids[number]);
      const std::string attempt = show(job).fields("pods.0.attempt");
      EXPECT_EQ(ok({"logs", job, "--pod", "worker-0", "--attempt", attempt}), "first\nlast\n")
          << "job " << job;
    }
  }

  void checkNothingIsLeft() const {
    awaitRest();
    for (const Json& node : json({"nodes"}).items()) {
      EXPECT_EQ(node.fields("free pods"), node.fields("capacity") + " 0");
    }
    EXPECT_EQ(onceSettled([this] { return descriptorsByDaemon(); }, descriptors_), descriptors_);
    for (const std::string& node : nodes_) {
      for (const auto& file : std::filesystem::recursive_directory_iterator(layout(node).jobs())) {
        const std::string kind = file.path().extension();
        EXPECT_TRUE(file.is_directory() || kind == ".stdout" || kind == ".stderr" ||
                    kind == ".done" || file.path().filename().string().starts_with("hosts-"))
            << file.path();
      }
    }
  }

  std::map<int, int> blows_;  // By signal.

 private:
  /// Attempts are named as in the file `runs`.
  struct History {
    std::set<std::string> placed;
    std::set<std::string> exited;
    std::map<JobId, std::string> outcomes;
    int lostAttempts = 0;
    int lostNodes = 0;
  };

  History readHistory(JobId first) const {
    History history;
    std::map<std::string, std::string> nodeOf;
    const auto take = [&](const Event& event) {
      const JobId job = event.job.value_or(0);
      history.lostNodes += std::holds_alternative<NodeLost>(event.body) ? 1 : 0;
      if (job < first) {
        return;
      }
      if (const auto* gang = std::get_if<GangPlaced>(&event.body)) {
        for (const auto& pod : gang->pods) {
          const std::string name = concat(job, " ", gang->attempt, " ", pod.index, " ");
          EXPECT_TRUE(nodeOf.emplace(name, pod.booking.node).second) << "placed twice: " << name;
          history.placed.insert(name + pod.booking.node);
        }
      } else if (const auto* end = std::get_if<AttemptEnded>(&event.body)) {
        const std::string name = concat(job, " ", end->attempt, " ", end->index, " ");
        if (end->state == PodState::lost) {
          ++history.lostAttempts;
          EXPECT_EQ(nameOf(end->reason), "NodeLost") << name << "was lost with a daemon";
        } else if (end->state != PodState::stopped) {
          history.exited.insert(name + nodeOf.at(name));
        }
      } else if (const auto* ended = std::get_if<JobEnded>(&event.body)) {
        history.outcomes[job] += concat(nameOf(ended->state), " ", ended->exitCode.value_or(-1));
      }
    };
    Client client({.home = home});
    for (WatchReply page = client.watch({}); !page.events.empty();
         page = client.watch({.after = page.position})) {
      std::ranges::for_each(page.events, take);
    }
    return history;
  }

  int between(int least, int most) {
    return least + static_cast<int>(random_() % static_cast<unsigned>(most - least + 1));
  }

  std::string anyDaemon() {
    return between(1, 5) <= 2 ? Saboteur::kController : nodes_.at(between(0, 2));
  }

  void strikeSoon(Saboteur& saboteur, const std::string& victim, int round, int withinMillis) {
    saboteur.waitFor("the victim's return", [&] { return saboteur.isUp(victim); });
    const auto moment =
        std::chrono::steady_clock::now() + Saboteur::Millis(between(0, withinMillis));
    saboteur.waitFor("its moment", [&] { return std::chrono::steady_clock::now() >= moment; });

    // A leak shows only in a process that lasts. So one agent never ends, nor the last controller.
    const bool mustLast =
        victim == nodes_.back() || (victim == Saboteur::kController && round >= kRounds * 4 / 5);
    const int signal =
        mustLast ? SIGSTOP : std::array{SIGKILL, SIGKILL, SIGTERM, SIGSTOP}.at(between(0, 3));
    // A silent node is lost after two seconds.
    const bool isLong = between(1, 8) == 1;
    saboteur.strike(victim, signal,
                    Saboteur::Millis(isLong ? between(2200, 3000) : between(0, 200)));
    ++blows_[signal];
    longStops_ += isLong && signal == SIGSTOP ? 1 : 0;
  }

  /// Reads only what is new, as it is asked all the time.
  int countRuns() {
    std::ifstream file(work / "runs");
    file.seekg(bytesCounted_);
    for (char byte = 0; file.get(byte); ++bytesCounted_) {
      runsCounted_ += byte == '\n' ? 1 : 0;
    }
    return runsCounted_;
  }

  local::Layout layout(const std::string& node) const {
    return local::Layout(root / ("agent-" + node) / "node");
  }

  /// From the records of one pod on each node. There are none where no cgroup is delegated.
  void noteCgroups() {
    const std::string job = submit(kUntilReleased, {"--replicas", "3", "--cpus", "4"});
    await(job, "running");
    for (const std::string& node : nodes_) {
      const Path record = std::filesystem::directory_iterator(layout(node).records())->path();
      const auto offer = local::RecordFile::open(record).value().read().value().offer;
      for (const CgroupPlace& place : offer.cgroups) {
        EXPECT_TRUE(std::filesystem::exists(place.path)) << place.path;
        cgroups_.push_back(place.path);
      }
    }
    std::cout << "The nodes have " << cgroups_.size() << " cgroups\n";
    release();
    await(job, "finished");
  }

  /// What `look` gives, as soon as that is `wanted` or until() has given up.
  template <typename Look>
  static Words onceSettled(Look look, const Words& wanted) {
    try {
      until("things to settle", [&] { return look() == wanted; });
      return wanted;
    } catch (const std::runtime_error&) {
      return look();
    }
  }

  void awaitRest() const {
    for (const std::string& node : nodes_) {
      awaitNode(node, "ready");
    }
    EXPECT_EQ(onceSettled([this] { return leftovers(); }, {}), Words{});
  }

  /// Each daemon by its name, and each agent's zygote.
  std::map<pid_t, std::string> lastingProcesses() const {
    std::map<pid_t, std::string> names{{controller->pid(), "rotad"}};
    for (const auto& [node, agent] : agents) {
      names[agent->pid()] = node;
      for (const local::Process& process : descendants()) {
        if (process.parent == agent->pid() && titleOf(process) == "rota-zygote\n") {
          names[process.id.pid] = node + "'s zygote";
        }
      }
    }
    return names;
  }

  static std::string titleOf(const local::Process& process) {
    return local::readFile(concat("/proc/", process.id.pid, "/comm")).value_or("");
  }

  Words leftovers() const {
    Words found;
    const auto lasting = lastingProcesses();
    for (const local::Process& process : descendants()) {
      if (!lasting.contains(process.id.pid)) {
        found.push_back(concat("process ", process.id.pid, " ", titleOf(process)));
      }
    }
    std::ranges::copy_if(cgroups_, std::back_inserter(found),
                         [](const std::string& path) { return std::filesystem::exists(path); });
    for (const std::string& node : nodes_) {
      const local::Layout files = layout(node);
      for (const Path& folder : {files.records(), files.sockets(), files.pods()}) {
        for (const auto& entry : std::filesystem::directory_iterator(folder)) {
          found.push_back(entry.path());
        }
      }
    }
    return found;
  }

  /// What each lasting process has open. RocksDB's files count only if they have been deleted.
  Words descriptorsByDaemon() const {
    Words found;
    for (const auto& [pid, name] : lastingProcesses()) {
      std::error_code closed;
      for (const auto& fd : std::filesystem::directory_iterator(concat("/proc/", pid, "/fd"))) {
        const std::string target = std::filesystem::read_symlink(fd, closed);
        if (!target.starts_with((home / "store/db/").string()) || target.ends_with("(deleted)")) {
          const bool isNumbered = target.starts_with("socket:") || target.starts_with("pipe:");
          found.push_back(name + ": " + (isNumbered ? target.substr(0, target.find(':')) : target));
        }
      }
    }
    std::ranges::sort(found);
    return found;
  }

  const Words nodes_{"n1", "n2", "n3"};
  Words flags_{"--no-local-node", "--node-timeout", "1s"};
  std::mt19937_64 random_;
  int longStops_ = 0;
  int runsCounted_ = 0;
  std::streamoff bytesCounted_ = 0;
  Words cgroups_;
  Words descriptors_;
};

// The fixture ends with `rota-replay verify`.
TEST_F(SlowSoak, NoAttemptRunsTwiceEveryJobEndsAndNothingIsLeft) {
  const std::vector<JobId> ids = runJobsUnderBlows();
  ASSERT_EQ(std::ssize(ids), SoakFeeder::kJobs);
  EXPECT_GE(blows_[SIGKILL] + blows_[SIGTERM] + blows_[SIGSTOP], 200);
  checkNothingIsLeft();
  checkAttempts(ids);
  checkOutput(ids);
}

}  // namespace
}  // namespace rota::e2e
