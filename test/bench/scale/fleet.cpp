#include "test/bench/scale/fleet.h"

#include <algorithm>
#include <deque>
#include <future>
#include <list>

#include "core/wording.h"
#include "plugins/remote/agent.h"
#include "test/bench/scale/enclosure.h"

namespace rota::bench {
namespace {

constexpr std::size_t kMostUnlogged = 512;

Micros wallTime() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(now).count();
}

NodeInfo machineNamed(const std::string& name, std::size_t number) {
  NodeInfo info{.name = name,
                .address = concat("10.20.", number / 250, ".", number % 250 + 1),
                .boot = "first",
                .capacity = {.cpu = 64 * kWhole,
                             .memory = std::int64_t{512} << 30,
                             .gpu = Fleet::kGpusEach * kWhole,
                             .custom = {{Fleet::kFabric, 1}}},
                .limits = "cgroup v2",
                .labels = {{"rack", concat("r", number / 40)}}};
  for (std::uint32_t gpu = 0; gpu < Fleet::kGpusEach; ++gpu) {
    info.gpus.push_back({gpu, "NVIDIA A100-SXM4-40GB"});
  }
  return info;
}

class PretendNode final : public Launcher {
 public:
  struct Observer {
    std::function<void()> joined;
    std::function<void(PretendNode&, const Launch&)> started;
    std::function<void(int change)> unlogged;
  };

  PretendNode(EventLoop& loop, const Address& controller, const std::filesystem::path& credential,
              std::size_t number, const Observer& observer)
      : loop_(loop),
        observer_(observer),
        credential_(credential),
        info_(machineNamed(credential_.name(), number)),
        options_{.controller = controller,
                 .directoryId = "pretend",
                 .detectAddress = false,
                 .joined = observer.joined,
                 .refused = [](const Refusal& refusal) { abandon(refusal.message); }} {}

  void connect() { agent_.emplace(loop_, credential_, options_).serve(*this); }
  void disconnect() { agent_.reset(); }

  void end(const AttemptKey& key, ExitCause cause, std::int32_t code) {
    FoundAttempt& attempt = attempts_.try_emplace(key, FoundAttempt{key}).first->second;
    if (!attempt.exit) {
      attempt.exit = {
          .cause = cause, .code = code, .startedAt = attempt.startedAt, .endedAt = wallTime()};
      observer_.unlogged(1);
      report([this, key, exit = *attempt.exit](ReportSink& sink) {
        sink.attemptEnded(*this, key, exit);
      });
    }
  }

  void start(const Launch& launch) override {
    const Micros now = wallTime();
    if (attempts_.try_emplace(launch.key, FoundAttempt{launch.key, now}).second) {
      report([key = launch.key, now](ReportSink& sink) { sink.attemptStarted(key, now); });
      observer_.started(*this, launch);
    }
  }

  void stop(const AttemptKey& key, Reason /*reason*/) override {
    constexpr std::int32_t kCodeOfTerm = 143;
    end(key, ExitCause::stopped, kCodeOfTerm);
  }

  void forget(const AttemptKey& key) override {
    if (attempts_.erase(key) > 0) {
      observer_.unlogged(-1);
    }
  }

  void recover() override {
    report([this](ReportSink& sink) {
      NodeReport found{info_};
      for (const auto& [key, attempt] : attempts_) {
        found.attempts.push_back(attempt);
      }
      sink.nodeFound(*this, found);
    });
  }

  // Its pods have no endpoints, files, sessions or output.
  void serve(const PodAccess& /*access*/) override {}
  void survey(const std::vector<std::string>& /*hostPaths*/) override {}
  void pruneOutput(const KeepLimit& /*limit*/) override {}
  std::unique_ptr<PodSession> openSession(const SessionRequest& /*request*/) override {
    throw std::logic_error("a pretend pod cannot be entered");
  }
  void readOutput(const OutputCursor& /*cursor*/, std::size_t /*limit*/,
                  std::function<void(OutputChunk)> done) override {
    done({});
  }
  Subscription watchOutput(const AttemptKey& /*key*/, std::function<void()> /*changed*/) override {
    return {};
  }

 private:
  void report(std::function<void(ReportSink&)> tell) {
    loop_.post([this, tell = std::move(tell)] {
      if (agent_) {
        tell(agent_->sink());
      }
    });
  }

  EventLoop& loop_;
  const Observer& observer_;
  tls::Bundle credential_;
  NodeInfo info_;
  Agent::Options options_;
  std::map<AttemptKey, FoundAttempt> attempts_;
  std::optional<Agent> agent_;
};

}  // namespace

class Fleet::Nodes {
 public:
  explicit Nodes(Counts& counts) : counts_(counts) {}

  void add(const Address& controller, const std::filesystem::path& credential) {
    nodes_.emplace_back(loop_, controller, credential, nodes_.size(), observer_);
  }

  void connect() { std::ranges::for_each(nodes_, &PretendNode::connect); }

  EventLoop& loop() { return loop_; }

  void churn(bool on) {
    churning_ = on;
    finishPods();
  }

  void failPodOfGang() { ofGang_.first->end(ofGang_.second, ExitCause::exited, 1); }
  void disconnect() { std::ranges::for_each(nodes_, &PretendNode::disconnect); }

 private:
  using PodOnNode = std::pair<PretendNode*, AttemptKey>;

  void joined() { ++counts_.joins; }

  void started(PretendNode& node, const Launch& launch) {
    if (launch.booking.resources.custom.empty()) {
      running_.emplace_back(&node, launch.key);
      counts_.runningJob = running_[running_.size() / 2].second.job;
      ++counts_.started;
      finishPods();
      return;
    }
    if (launch.key.index == 0) {
      counts_.gangHosts = std::ranges::count(*launch.hostfile, '\n');
    }
    ofGang_ = {&node, launch.key};
    ++counts_.gangStarts;
  }

  void finishPods() {
    // Some go on, so that there is a running job to ask about.
    while (churning_ && counts_.unlogged < kMostUnlogged &&
           running_.size() > nodes_.size() * kGpusEach / 2) {
      const auto [node, key] = running_.front();
      running_.pop_front();
      node->end(key, ExitCause::exited, 0);
    }
  }

  void countUnlogged(int change) {
    counts_.unlogged += change;
    if (change < 0) {
      finishPods();
    }
  }

  Counts& counts_;
  EventLoop loop_;
  PretendNode::Observer observer_{std::bind_front(&Nodes::joined, this),
                                  std::bind_front(&Nodes::started, this),
                                  std::bind_front(&Nodes::countUnlogged, this)};
  std::list<PretendNode> nodes_;
  std::deque<PodOnNode> running_;
  PodOnNode ofGang_;
  bool churning_ = false;
};

Fleet::Fleet(const std::string& controller, std::vector<std::filesystem::path> credentials) {
  std::promise<Nodes*> made;
  std::future<Nodes*> ready = made.get_future();
  thread_ = std::thread([this, address = Address::parse(controller), files = std::move(credentials),
                         made = std::move(made)]() mutable {
    Nodes nodes(counts_);
    made.set_value(&nodes);
    for (const std::filesystem::path& credential : files) {
      nodes.add(address, credential);
    }
    nodes.loop().run();
  });
  nodes_ = ready.get();
}

Fleet::~Fleet() {
  nodes_->loop().post([this] { nodes_->loop().stop(); });
  thread_.join();
}

void Fleet::churn(bool on) {
  nodes_->loop().post([this, on] { nodes_->churn(on); });
}

void Fleet::failPodOfGang() {
  nodes_->loop().post([this] { nodes_->failPodOfGang(); });
}

void Fleet::connect() {
  nodes_->loop().post([this] { nodes_->connect(); });
}

void Fleet::disconnect(const std::function<void()>& first) {
  const auto task = std::make_shared<std::packaged_task<void()>>([&] {
    first();
    nodes_->disconnect();
  });
  std::future<void> done = task->get_future();
  nodes_->loop().post([task] { (*task)(); });
  done.get();
}

}  // namespace rota::bench
