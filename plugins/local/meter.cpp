#include "plugins/local/meter.h"

#include <spdlog/spdlog.h>
#include <uv.h>

#include <algorithm>

namespace rota::local {
namespace {

/// An open NVML keeps an admin from resetting a GPU, or changing the driver, on a drained node.
constexpr std::chrono::minutes kKeepNvmlOpen{2};

}  // namespace

struct Meter::State {
  State(uv_loop_s* loop, bool hasGpus) : hasGpus(hasGpus), unused(loop, [this] { gpus.reset(); }) {}

  bool hasGpus;
  std::unique_ptr<GpuMeter> gpus;  // A round borrows it.
  Timer unused;
  std::vector<Done> waiting;
};

struct Meter::Round {
  void measure() {
    try {
      // The GPUs may take long, and CPU times should be as of the answer.
      if (gpus) {
        sample.gpus = gpus->measure();
      }
      sample.pods = measurePods(attempts);
    } catch (const std::exception& error) {
      spdlog::warn("cannot measure the pods: {}", error.what());
    }
  }

  void finish() {
    if (const auto state = owner.lock()) {
      if (gpus) {
        state->gpus = std::move(gpus);
        state->unused.start(kKeepNvmlOpen);
      }
      for (const Done& done : std::exchange(state->waiting, {})) {
        done(sample);
      }
    }
  }

  std::weak_ptr<State> owner;
  std::vector<RunningAttempt> attempts;
  std::unique_ptr<GpuMeter> gpus;
  NodeSample sample{};
  uv_work_t request{};
};

Meter::Meter(uv_loop_s* loop, const std::vector<Gpu>& gpus)
    : loop_(loop),
      // One that --gpus made up has no type.
      state_(std::make_shared<State>(
          loop, std::ranges::any_of(gpus, [](const Gpu& gpu) { return !gpu.type.empty(); }))) {}

void Meter::sample(std::vector<RunningAttempt> attempts, Done done) {
  state_->waiting.push_back(std::move(done));
  if (state_->waiting.size() > 1) {
    return;
  }
  if (state_->hasGpus && !state_->gpus) {
    state_->gpus = std::make_unique<GpuMeter>();
  }
  auto* round = new Round{state_, std::move(attempts), std::move(state_->gpus)};
  round->request.data = round;
  uv_queue_work(
      loop_, &round->request,
      [](uv_work_t* request) { static_cast<Round*>(request->data)->measure(); },
      [](uv_work_t* request, int /*status*/) {
        std::unique_ptr<Round>(static_cast<Round*>(request->data))->finish();
      });
}

}  // namespace rota::local
