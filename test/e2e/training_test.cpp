// PyTorch, JAX, TensorFlow and DeepSpeed, for real.

#include "test/e2e/examples.h"

namespace rota::e2e {
namespace {

class SlowTraining : public ExampleTest {
 protected:
  void SetUp() override {
    rounds = 10;
    env["OMP_NUM_THREADS"] = "1";
    // TensorFlow would otherwise ask whether it runs in Google's cloud.
    env["NO_GCE_CHECK"] = "true";
    startController();
  }

  void writeTorchSum() const {
    write("sum.py", R"py(import os, sys, torch, torch.distributed as dist
dist.init_process_group("gloo")
if dist.get_rank() == 0 and os.path.exists("fault"):
    os.remove("fault")
    os._exit(1)
total = torch.tensor(dist.get_rank() + 1)
dist.all_reduce(total)
sys.stdout.write(f"{dist.get_rank()} of {dist.get_world_size()}: {int(total)}\n")
dist.barrier()
)py");
  }
};

TEST_F(SlowTraining, TwoCopiesOfDigitsRunAtOnceOnOneHost) {
  NEED_PROGRAM("/usr/bin/torchrun");
  copyExample("digits");
  const Words jobs{submitExample("job.yaml"), submitExample("job.yaml")};
  for (const std::string& job : jobs) {
    await(job, "running");
  }
  EXPECT_EQ(json({"list"}).each("state"), (Words{"running", "running"}));
  for (const std::string& job : jobs) {
    outputOf(job);
    EXPECT_EQ(show(job).fields("retriesSpent"), "0");
  }
  EXPECT_GT(Json(read("runs/1/result.json"))["correct"].number(), 340);
  EXPECT_EQ(read("runs/1/result.json"), read("runs/2/result.json"));
}

TEST_F(SlowTraining, PlainPytorchFindsItsMaster) {
  NEED_PROGRAM("/usr/bin/torchrun");
  writeTorchSum();
  const std::string job = submitFile(R"(framework: pytorch
roles:
  worker: {replicas: 2, command: [python3, sum.py]}
  master: {command: [python3, sum.py]}
)");
  EXPECT_EQ(outputOf(job), "0 of 3: 6\n");
  EXPECT_EQ(outputOf(job, "worker-1"), "2 of 3: 6\n");
}

TEST_F(SlowTraining, ElasticTorchrunRestartsItsProcessesByItself) {
  NEED_PROGRAM("/usr/bin/torchrun");
  writeTorchSum();
  write("fault", "");
  const std::string job = submitFile(R"(framework: pytorch
replicas: 2
command: [torchrun, sum.py]
env: {PET_MONITOR_INTERVAL: 0.1, PET_REDIRECTS: '9:1', PET_TEE: '9:1'}
pytorch:
  procsPerNode: 2
  elastic: {minReplicas: 2, maxReplicas: 2, maxRestarts: 3}
)");
  EXPECT_EQ(sortedLinesOf(outputOf(job, "worker-0") + outputOf(job, "worker-1")),
            (Words{"0 of 4: 10", "1 of 4: 10", "2 of 4: 10", "3 of 4: 10"}));
  EXPECT_EQ(show(job)["pods"].each("attempt"), (Words{"1", "1"}));
  EXPECT_FALSE(std::filesystem::exists(work / "fault"));
}

TEST_F(SlowTraining, JaxSumsOverTwoProcesses) {
  NEED_PROGRAM(testPrograms() / "py/bin/python3");
  leadPathWith(testPrograms() / "py/bin");
  // Else it looks for a TPU, and for a cloud's metadata server.
  env["JAX_PLATFORMS"] = "cpu";
  copyExample("jax");
  const std::string job = submitExample("job.yaml");
  EXPECT_TRUE(mentions(outputOf(job, "worker-0"), {"process 0 of 2 has the sum 3\n"}));
  EXPECT_TRUE(mentions(outputOf(job, "worker-1"), {"process 1 of 2 has the sum 3\n"}));
}

TEST_F(SlowTraining, TensorflowTakesAStepOnTwoWorkers) {
  NEED_PROGRAM(testPrograms() / "py/bin/python3");
  leadPathWith(testPrograms() / "py/bin");
  copyExample("tensorflow");
  // The gradients are -2 and -4, and the rate is an eighth.
  EXPECT_EQ(outputOf(submitExample("job.yaml")),
            "after a step on 2 replicas, the weight is 0.75\n");
}

TEST_F(SlowTraining, DeepspeedFindsItsWorkersAndKeepsToTheirGpus) {
  const Path programs = testPrograms() / "deepspeed/bin";
  NEED_PROGRAM(programs / "deepspeed");
  NEED_PROGRAM("/usr/bin/pdsh");
  copyExample("deepspeed");
  // It sets CUDA_VISIBLE_DEVICES as it would beside real GPUs.
  env["DS_ACCELERATOR"] = "cuda";
  const std::string byPath = linesOf(ok({"submit", "--framework", "deepspeed", "--replicas", "2",
                                         "--gpus", "1", "--", programs / "deepspeed", "--no_python",
                                         "--no_local_rank", "printenv", "CUDA_VISIBLE_DEVICES"}))
                                 .at(0);
  EXPECT_TRUE(mentions(outputOf(byPath), {"worker-0: 0\n", "worker-1: 1\n"}));
  env["DS_ACCELERATOR"] = "cpu";
  leadPathWith(programs);
  EXPECT_TRUE(mentions(outputOf(submitExample("job.yaml")),
                       {"rank 0 in worker-0 has the sum 3", "rank 1 in worker-1 has the sum 3"}));
}

}  // namespace
}  // namespace rota::e2e
