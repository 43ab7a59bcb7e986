#include "rpc/server/sampler.h"

#include <gtest/gtest.h>

#include <thread>

#include "core/wording.h"
#include "rpc/random_name.h"
#include "store/store.h"

namespace rota {
namespace {

/// A node that starts nothing, and answers a sample when the test does.
class SampledNode final : public Launcher {
 public:
  void answer(const NodeSample& sample) { std::exchange(asked, {})(sample); }

  std::function<void(NodeSample)> asked;
  int samples = 0;

 private:
  void sample(const std::function<void(NodeSample)>& done) override {
    asked = done;
    ++samples;
  }

  void start(const Launch& /*launch*/) override {}
  void stop(const AttemptKey& /*key*/, Reason /*reason*/) override {}
  void forget(const AttemptKey& /*key*/) override {}
  void recover() override {}
  void serve(const PodAccess& /*access*/) override {}
  void survey(const std::vector<std::string>& /*hostPaths*/) override {}
  void pruneOutput(const KeepLimit& /*limit*/) override {}
  std::unique_ptr<PodSession> openSession(const SessionRequest& /*request*/) override { return {}; }
  void readOutput(const OutputCursor& /*cursor*/, std::size_t /*limit*/,
                  std::function<void(OutputChunk)> /*done*/) override {}
  Subscription watchOutput(const AttemptKey& /*key*/, std::function<void()> /*changed*/) override {
    return {};
  }
};

struct SteppedClock final : Clock {
  Micros wall() const override { return now; }
  Micros steady() const override { return now; }
  void wakeAt(std::optional<Micros> /*when*/) override {}

  Micros now = kSecond;
};

class Sampling : public testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::create_directories(home_);
    store_.emplace(home_, Store::Callbacks{[](auto... /*synced*/) {}, [](auto&& /*failure*/) {},
                                           [](auto&& /*note*/) {}});
    engine_.emplace(*store_, clock_, Engine::Options{"test", "home"});
    sampler_.emplace(loop_, *engine_);
  }

  void TearDown() override {
    store_.reset();
    std::filesystem::remove_all(home_);
  }

  /// With one CPU and one GPU.
  SampledNode& addNode() {
    const std::string name = concat("n", nodes_.size());
    const NodeInfo info{.name = name,
                        .address = name,
                        .boot = "1",
                        .capacity = {.cpu = kWhole, .gpu = kWhole},
                        .gpus = {{0, "A100"}}};
    engine_->nodeFound(nodes_.emplace_back(), {info});
    return nodes_.back();
  }

  AttemptKey place(const Resources& resources) {
    const JobSpec spec{.roles = {{.command = {"true"}, .resources = resources}}};
    const JobId job = engine_->submit({"ada"}, {.jobs = {{spec}}, .directory = "/"}).at(0).id;
    return {.epoch = engine_->state().cluster.epoch, .job = job, .role = "worker", .attempt = 1};
  }

  /// Until the loop has no timer left.
  void settle() {
    while (uv_backend_timeout(loop_.uv()) >= 0) {
      uv_run(loop_.uv(), UV_RUN_NOWAIT);
      std::this_thread::yield();
    }
  }

  /// The reply, once the loop has settled.
  std::shared_ptr<std::optional<HoldersReply>> ask(bool fresh) {
    auto reply = std::make_shared<std::optional<HoldersReply>>();
    calls_.push_back(sampler_->holders({.fresh = fresh})
                         .then([reply](HoldersReply value) { *reply = std::move(value); })
                         .eagerlyEvaluate(nullptr));
    return reply;
  }

  Holder firstHolder() {
    const auto reply = ask(false);
    settle();
    return reply->value().holders.at(0);
  }

  void turnUntil(const std::function<bool()>& condition) {
    while (!condition()) {
      uv_run(loop_.uv(), UV_RUN_NOWAIT);
    }
  }

  std::filesystem::path home_ = std::filesystem::temp_directory_path() / ("rota-" + randomName());
  EventLoop loop_;
  SteppedClock clock_;
  std::deque<SampledNode> nodes_;
  std::optional<Store> store_;
  std::optional<Engine> engine_;
  std::optional<Sampler> sampler_;
  std::vector<kj::Promise<void>> calls_;
};

TEST_F(Sampling, AsksOnlyWhenReadAndAtMostEveryTwoSeconds) {
  SampledNode& busy = addNode();
  const AttemptKey key = place({.cpu = kWhole});
  const SampledNode& empty = addNode();
  settle();
  EXPECT_EQ(busy.samples, 0);

  clock_.now += 10 * kSecond;
  EXPECT_EQ(firstHolder().cpu, std::nullopt);
  busy.answer({.pods = {{key, 5 * kSecond, 4096}}});
  clock_.now += 2 * kSecond - 1;
  EXPECT_EQ(firstHolder().cpu, 500) << "a first rate is since the start";
  EXPECT_EQ(busy.samples, 1);

  clock_.now += 1;
  EXPECT_EQ(firstHolder().memory, 4096);
  busy.answer({.pods = {{key, 11 * kSecond, 4096}}});
  EXPECT_EQ(firstHolder().cpu, 3000);

  clock_.now += 60 * kSecond;
  settle();
  EXPECT_EQ(busy.samples, 2);
  EXPECT_EQ(empty.samples, 0);
  EXPECT_EQ(firstHolder().cpu, std::nullopt) << "they are too old";
}

TEST_F(Sampling, AFreshReadWaitsForFiguresButNotTwiceForAHungNode) {
  SampledNode& node = addNode();
  const AttemptKey key = place({.cpu = kWhole});
  auto reply = ask(true);
  turnUntil([&] { return node.samples == 1; });
  EXPECT_FALSE(*reply);
  node.answer({.pods = {{key, 0, 4096}}});
  turnUntil([&] { return reply->has_value(); });
  EXPECT_EQ((*reply)->holders.at(0).memory, 4096);

  clock_.now += 60 * kSecond;
  reply = ask(true);
  turnUntil([&] { return node.samples == 2; });
  clock_.now += 2 * kSecond;
  turnUntil([&] { return reply->has_value(); });
  EXPECT_EQ((*reply)->holders.at(0).memory, std::nullopt);

  reply = ask(true);
  settle();
  EXPECT_TRUE(*reply);
  EXPECT_EQ(node.samples, 2);
}

TEST_F(Sampling, ASharedDeviceCountsOnceForItsQueue) {
  SampledNode& node = addNode();
  const AttemptKey first = place({.cpu = 100, .gpu = 250});
  const AttemptKey second = place({.cpu = 100, .gpu = 500});
  firstHolder();
  node.answer({.pods = {{first, 0, 10}, {second, 0, 20}}, .gpus = {{0, 60, 3000, 4000}}});
  EXPECT_EQ(firstHolder().gpu, 600);
  const QueueUse use = sampler_->useByQueue().at("default");
  EXPECT_DOUBLE_EQ(use.gpu, 600);
  EXPECT_DOUBLE_EQ(use.gpuMemory, 3000);
  EXPECT_DOUBLE_EQ(use.memory, 30);
  EXPECT_DOUBLE_EQ(use.idleGpu, 0);
}

TEST_F(Sampling, ANodeIsBelievedOnlyAboutItsOwnPods) {
  SampledNode& node = addNode();
  const AttemptKey own = place({.cpu = kWhole});
  addNode();
  const AttemptKey other = place({.cpu = kWhole});
  firstHolder();
  node.answer({.pods = {{own, INT64_MAX, 1}, {other, 0, 10}, {{.job = 99}, 0, 100}}});
  EXPECT_DOUBLE_EQ(sampler_->useByQueue().at("default").memory, 1);
  EXPECT_GT(firstHolder().cpu, 0);
}

TEST_F(Sampling, ManyNodesAreAskedAFewAtATime) {
  constexpr int kNodes = 300;
  for (int count = 0; count < kNodes; ++count) {
    addNode();
    place({.cpu = kWhole});
  }
  const auto asked = [this] { return std::ranges::count(nodes_, 1, &SampledNode::samples); };
  sampler_->useByQueue();
  EXPECT_EQ(asked(), 0);
  turnUntil([&] { return asked() > 0; });
  EXPECT_LE(asked(), 100);
  sampler_->useByQueue();
  settle();
  EXPECT_EQ(asked(), kNodes);
}

}  // namespace
}  // namespace rota
