// The frameworks whose pods all run the command, and meet on a port.

#include "test/unit/frameworks/placed.h"

namespace rota {
namespace {

JobSpec elasticJob(ElasticOptions elastic) {
  return {.roles = {roleOf("worker", 3)},
          .framework = "pytorch",
          .pytorch = Shared(PytorchOptions{.elastic = std::move(elastic)})};
}

TEST(Pytorch, HasTheOperatorsEnvironment) {
  const Placed placed({.roles = {roleOf("worker", 2), roleOf("master")},
                       .framework = "pytorch",
                       .pytorch = Shared(PytorchOptions{.procsPerNode = "4"})});
  EXPECT_EQ(placed.spec.success, SuccessRule::lead);
  EXPECT_EQ(placed.job.pods[2].name, "worker-1");
  PodSetup inherited;
  inherited.env["PET_RDZV_ENDPOINT"] = "another job's";
  EXPECT_EQ(placed.prepare(2, inherited).env, (Env{{"PYTHONUNBUFFERED", "1"},
                                                   {"MASTER_ADDR", "10.0.0.0"},
                                                   {"MASTER_PORT", "2000"},
                                                   {"RANK", "2"},
                                                   {"WORLD_SIZE", "12"},
                                                   {"PET_MASTER_ADDR", "10.0.0.0"},
                                                   {"PET_MASTER_PORT", "2000"},
                                                   {"PET_LOCAL_ADDR", "10.0.0.2"},
                                                   {"PET_NODE_RANK", "2"},
                                                   {"PET_NPROC_PER_NODE", "4"},
                                                   {"PET_NNODES", "3"}}));
}

TEST(Pytorch, WithoutAMasterTheFirstWorkerLeadsAndOtherDaemonsStayOut) {
  Role board = roleOf("board");
  board.daemon = true;
  const Placed placed({.roles = {board, roleOf("worker", 2)}, .framework = "pytorch"});
  EXPECT_EQ(placed.spec.success, SuccessRule::all);
  EXPECT_TRUE(has(placed.prepare(1), {{"MASTER_ADDR", "10.0.0.0"},
                                      {"RANK", "1"},
                                      {"WORLD_SIZE", "2"},
                                      {"PET_NPROC_PER_NODE", "auto"}}));
  EXPECT_EQ(placed.prepare(2).env, Env{});
}

TEST(Pytorch, ElasticSettingsReachTorchrun) {
  Placed placed(
      elasticJob({.minReplicas = 1, .maxReplicas = 4, .maxRestarts = 0, .id = "x", .conf = "a=b"}));
  placed.job.pods[0].address = "fd00::1";
  EXPECT_EQ(placed.spec.success, SuccessRule::any);
  EXPECT_TRUE(has(placed.prepare(0), {{"PET_NNODES", "1:4"},
                                      {"PET_RDZV_BACKEND", "c10d"},
                                      {"PET_RDZV_ENDPOINT", "[fd00::1]:2000"},
                                      {"PET_RDZV_ID", "x"},
                                      {"PET_RDZV_CONF", "a=b,is_host=1"},
                                      {"PET_MAX_RESTARTS", "0"},
                                      {"MASTER_ADDR", "(unset)"},
                                      {"PET_STANDALONE", "(unset)"}}));
  EXPECT_TRUE(has(placed.prepare(1), {{"PET_RDZV_CONF", "a=b,is_host=0"}}));
  EXPECT_TRUE(
      has(Placed(elasticJob({.backend = "etcd", .host = "db"})).prepare(0),
          {{"PET_NNODES", "3:3"}, {"PET_RDZV_ENDPOINT", "db:2379"}, {"PET_RDZV_CONF", "(unset)"}}));
  EXPECT_TRUE(has(Placed(elasticJob({.maxReplicas = 1, .standalone = true})).prepare(0),
                  {{"PET_NNODES", "1:1"}, {"PET_STANDALONE", "1"}}));
}

TEST(Pytorch, RefusesWhatCouldNeverStart) {
  EXPECT_EQ(refusalOf(elasticJob({.minReplicas = 3, .maxReplicas = 2})),
            "pytorch.elastic.minReplicas: is more than maxReplicas");
  EXPECT_EQ(refusalOf(elasticJob({.minReplicas = 4})),
            "pytorch.elastic.minReplicas: makes torchrun wait for 4 pods, and the job has 3");
  EXPECT_EQ(refusalOf(elasticJob({.backend = "etcd"})),
            "pytorch.elastic.host: must name the etcd server");
  EXPECT_EQ(refusalOf({.roles = {roleOf("master", 2)}, .framework = "pytorch"}),
            "roles.master.replicas: must be 1 under pytorch");
  for (const char* procs : {"", "0", "-1", "many", "99999999999999999999999"}) {
    EXPECT_EQ(refusalOf({.roles = {roleOf("worker")},
                         .framework = "pytorch",
                         .pytorch = Shared(PytorchOptions{.procsPerNode = procs})}),
              "pytorch.procsPerNode: must be from 1 to 9999, or auto, cpu or gpu");
  }
}

TEST(Tensorflow, EveryRoleIsInTheCluster) {
  const Placed placed(
      {.roles = {roleOf("ps"), roleOf("evaluator"), roleOf("worker", 2), roleOf("chief")},
       .framework = "tensorflow"});
  EXPECT_EQ(placed.spec.success, SuccessRule::lead);
  EXPECT_EQ(placed.spec.roles[0].name, "chief");
  EXPECT_TRUE(roleNamed(placed.spec, "ps").daemon && roleNamed(placed.spec, "ps").vital);
  EXPECT_EQ(placed.prepare(2).env.at("TF_CONFIG"),
            R"({"cluster":{"chief":["10.0.0.0:2000"],"evaluator":["10.0.0.4:2400"],)"
            R"("ps":["10.0.0.3:2300"],"worker":["10.0.0.1:2100","10.0.0.2:2200"]},)"
            R"("task":{"type":"worker","index":1},"environment":"cloud"})");
}

TEST(Tensorflow, DynamicWorkersSeeTheServersAndThemselves) {
  const Placed placed({.roles = {roleOf("worker", 2), roleOf("ps", 2)},
                       .framework = "tensorflow",
                       .tensorflow = Shared(TensorflowOptions{true, true})});
  EXPECT_EQ(placed.spec.success, SuccessRule::all);
  EXPECT_EQ(placed.prepare(1).env.at("TF_CONFIG"),
            R"({"cluster":{"ps":["10.0.0.2:2200","10.0.0.3:2300"],"worker":{"1":"10.0.0.1:2100"}},)"
            R"("task":{"type":"worker","index":1}})");
  EXPECT_EQ(placed.prepare(3).env.at("TF_CONFIG"),
            R"({"cluster":{"ps":["10.0.0.3:2300"]},"task":{"type":"ps","index":1}})");
}

TEST(Tensorflow, OnePodHasNoClusterAndServersAloneAreRefused) {
  EXPECT_EQ(Placed({.roles = {roleOf("worker")}, .framework = "tensorflow"}).prepare(0).env, Env{});
  EXPECT_EQ(refusalOf({.roles = {roleOf("ps")}, .framework = "tensorflow"}),
            "roles: tensorflow needs the role chief or master or worker");
  EXPECT_EQ(refusalOf({.roles = {roleOf("chief"), roleOf("master")}, .framework = "tensorflow"}),
            "roles.master: is another name for chief, and a job has one at most");
}

TEST(Jax, HasTheOperatorsEnvironment) {
  EXPECT_EQ(Placed({.roles = {roleOf("worker", 3)}, .framework = "jax"}).prepare(2).env,
            (Env{{"COORDINATOR_ADDRESS", "10.0.0.0"},
                 {"COORDINATOR_PORT", "2000"},
                 {"JAX_COORDINATOR_ADDRESS", "10.0.0.0:2000"},
                 {"NUM_PROCESSES", "3"},
                 {"PROCESS_ID", "2"},
                 {"PYTHONUNBUFFERED", "1"}}));
}

TEST(Indexed, TheIndexIsTheTasksOrElseThePods) {
  JobSpec spec{.roles = {roleOf("any", 3)}, .framework = "indexed"};
  EXPECT_EQ(Placed(spec).prepare(2).env, (Env{{"JOB_COMPLETION_INDEX", "2"}}));
  spec.array = ArraySpec{.tasks = {{0, 9}}};
  Placed placed(spec);
  placed.job.task = 8;
  EXPECT_EQ(placed.prepare(0).env, (Env{{"JOB_COMPLETION_INDEX", "8"}}));
}

}  // namespace
}  // namespace rota
