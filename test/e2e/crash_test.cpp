// The controller dies at every sync of a mixed workload. A sync is the only way to a new log
// position, so these are all the places where the log can end.

#include <algorithm>
#include <csignal>
#include <set>

#include "test/e2e/harness/fixture.h"

namespace rota::e2e {
namespace {

struct CrashKind {
  const char* name;
  const char* fault;
  bool powerCut;
};

std::ostream& operator<<(std::ostream& stream, const CrashKind& kind) {
  return stream << kind.name;
}

constexpr std::array kCrashKinds{CrashKind{"KillBeforeSync", "crash-before", false},
                                 CrashKind{"KillAfterSync", "crash-after", false},
                                 CrashKind{"PowerCutBeforeSync", "crash-before", true},
                                 CrashKind{"PowerCutAfterSync", "crash-after", true}};

/// The workload has about this many syncs. Fewer than half would mean that they are not counted.
constexpr int kUsualSyncs = 40;

/// One run of the workload, by a user who notes each answer and asks again when there is none.
class Trial : Site {
 public:
  Trial(const CrashKind& kind, int sync) : kind_(kind) {
    setFault(kind.fault, concat(sync));
    spawnController();
  }

  /// Returns whether the workload reached the crash.
  bool play() {
    add("holder", "exec sleep 600", {"--gpus", "2"});
    add("waiter", "true", {"--gpus", "1"});
    add("failing", "false", {"--retries", "1", "--backoff", "10ms"});
    see("3", "failed");
    add("gang", "true", {"--replicas", "2", "--suspend"});
    add("array", "true", {"--array", "0-1%1", "--after", "4"});
    add("doomed", "true", {"--after", "3"});
    order({"priority", "2", "150"}, "PriorityChanged");
    order({"resume", "4"}, "JobResumed");
    see("5", "finished");

    awaitStarts("1", 1);
    order({"pause", "1"}, "JobPausing");
    see("1", "paused");
    see("2", "finished");
    const std::size_t starts = startsOf("1");
    order({"resume", "1"}, "JobResumed");
    awaitStarts("1", starts + 1);
    order({"kill", "1"}, "JobKilling");
    see("1", "killed");
    order({"retry", "3"}, "JobRetried");
    startsAtEnd_.erase("3");
    see("3", "failed");

    noteDigest();
    checkJobs();
    checkStarts();
    checkHistory();
    return crashed_;
  }

 private:
  void add(const std::string& name, const std::string& script, const Words& flags) {
    const Result result = ask(
        Words{"submit", "--name", name, "--key", name} + flags +
        Words{"--", "sh", "-c",
              "echo $ROTA_JOB_ID ${ROTA_TASK-0} $ROTA_INDEX $ROTA_ATTEMPT >>starts; " + script});
    acknowledged_.push_back(linesOf(result.out).at(0) + " " + name);
    noteDigest();
  }

  /// After a lost answer, the log says whether the order was taken.
  void order(const Words& arguments, const std::string& event) {
    std::optional<Result> answer;
    until("an answer", [&] {
      answer = askOnce(arguments);
      const Json history = Json::ofLines(logAtCrash_).where("job", arguments[1]);
      return answer || !history.where("type", event).items().empty();
    });
    EXPECT_EQ(answer.value_or(Result()), Result());
  }

  void see(const std::string& job, const std::string& state) {
    const Result result = ask({"wait", job, "--for", state});
    EXPECT_EQ(result.code, 0) << result;
    if (state != "paused") {
      startsAtEnd_.emplace(job, startsOf(job));
    }
    noteDigest();
  }

  void noteDigest() {
    const Json status(ask({"status", "--digest", "--json"}).out);
    digests_.emplace_back(status.fields("position"), status.fields("digest"));
  }

  Result ask(const Words& arguments) {
    std::optional<Result> answer;
    until("an answer", [&] { return (answer = askOnce(arguments)).has_value(); });
    return *answer;
  }

  /// Nothing if no controller answered, or a power cut took the client.
  std::optional<Result> askOnce(const Words& arguments) {
    Child client = start(arguments);
    until("rota " + arguments[0], [&] {
      recoverIfCrashed();
      return client.hasEnded();
    });
    const Result result = client.finish();
    const bool lost = result.out.empty() && (result.code == 3 || result.code == 128 + SIGKILL);
    return lost ? std::nullopt : std::optional(result);
  }

  void awaitStarts(const std::string& job, std::size_t count) {
    until("a start of job " + job, [&] {
      recoverIfCrashed();
      return startsOf(job) >= count;
    });
  }

  std::size_t startsOf(const std::string& job) const {
    return std::ranges::count_if(linesOf(read("starts")), [&](const std::string& start) {
      return start.starts_with(job + " ");
    });
  }

  void recoverIfCrashed() {
    if (!controller->hasEnded()) {
      return;
    }
    if (std::exchange(crashed_, true) || controller->finish().code != 128 + SIGKILL) {
      throw std::runtime_error("the controller ended by itself:\n" + controller->err());
    }
    clearFault(kind_.fault);
    if (kind_.powerCut) {
      reboot();
      dropUnsyncedWrites();
    }
    if (std::filesystem::exists(home / "store")) {
      logAtCrash_ = ok({"replay", "events", home, "--json"});
    }
    for (const Json& event : Json::ofLines(logAtCrash_).items()) {
      if (event.fields("type") == "JobEnded") {
        startsAtEnd_.emplace(event.fields("job"), startsOf(event.fields("job")));
      } else if (event.fields("type") == "JobRetried") {
        startsAtEnd_.erase(event.fields("job"));
      }
    }
    digestsBeforeCrash_ = digests_.size();
    startController();
  }

  // No acknowledged job is lost, and each ends as it would have without the crash.
  void checkJobs() const {
    const Json jobs = json({"list", "--all"});
    EXPECT_EQ(jobs.each("id name"), acknowledged_);
    EXPECT_EQ(jobs.each("state"),
              (Words{"killed", "finished", "failed", "finished", "finished", "failed"}));
    EXPECT_EQ(events().where("type", "GangRequeued").where("charged", "true").each("job"),
              (Words{"3", "3"}));
    EXPECT_TRUE(isIdle());
  }

  // No attempt starts twice, and no ended job runs again.
  void checkStarts() const {
    const Words starts = linesOf(read("starts"));
    const std::set<std::string> distinct(starts.begin(), starts.end());
    EXPECT_EQ(starts.size(), distinct.size()) << read("starts");
    for (const auto& [job, count] : startsAtEnd_) {
      EXPECT_EQ(startsOf(job), count) << "job " << job << " ran after its end";
    }
    if (!kind_.powerCut) {
      EXPECT_EQ(distinct, (std::set<std::string>{"1 0 0 1", "1 0 0 2", "2 0 0 1", "3 0 0 1",
                                                 "3 0 0 2", "3 0 0 3", "3 0 0 4", "4 0 0 1",
                                                 "4 0 1 1", "5 0 0 1", "5 1 0 1"}));
    }
  }

  // Replay gives the live digest: the last before the crash, the first after it, and the final one.
  void checkHistory() const {
    EXPECT_TRUE(ok({"events", "--json"}).starts_with(logAtCrash_));
    for (const std::size_t i : {digestsBeforeCrash_ - 1, digestsBeforeCrash_}) {
      if (i < digests_.size()) {
        const auto& [position, digest] = digests_[i];
        EXPECT_EQ(ok({"replay", "digest", home, "--at", position}), digest + "\n") << position;
      }
    }
    EXPECT_EQ(json({"replay", "verify", home}).fields("position digest"),
              digests_.back().first + " " + digests_.back().second);
  }

  CrashKind kind_;
  bool crashed_ = false;
  std::string logAtCrash_;
  Words acknowledged_;
  std::map<std::string, std::size_t> startsAtEnd_;
  std::vector<std::pair<std::string, std::string>> digests_;  // Each with its position first.
  std::size_t digestsBeforeCrash_ = 0;
};

class Crash : public testing::TestWithParam<CrashKind> {
 protected:
  /// Until the workload ends before its crash.
  static void crashFrom(int sync, int stride) {
    for (bool reached = true; reached && !HasFailure(); sync += stride) {
      SCOPED_TRACE(concat("with the crash at sync ", sync));
      ASSERT_NO_THROW(reached = Trial(GetParam(), sync).play());
      ASSERT_TRUE(reached || sync > kUsualSyncs / 2);
    }
  }
};

using EveryCrash = Crash;

// Each kind begins at another sync, so that the four together crash at half of them.
TEST_P(Crash, AtEveryEighthSyncBreaksNoPromise) {
  const auto kind = std::ranges::find(kCrashKinds, GetParam().name, &CrashKind::name);
  crashFrom(2 * static_cast<int>(kind - kCrashKinds.begin()) + 1, 8);
}

TEST_P(EveryCrash, BreaksNoPromise) { crashFrom(1, 1); }

INSTANTIATE_TEST_SUITE_P(, Crash, testing::ValuesIn(kCrashKinds),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Slow, EveryCrash, testing::ValuesIn(kCrashKinds),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace rota::e2e
