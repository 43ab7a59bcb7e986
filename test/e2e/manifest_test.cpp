// Other systems' files, run on hosts.

#include <pwd.h>
#include <unistd.h>

#include <algorithm>

#include "test/e2e/harness/fixture.h"
#include "test/e2e/harness/programs.h"
#include "test/paths.h"

namespace rota::e2e {
namespace {

class Manifests : public SiteTest {
 protected:
  void SetUp() override {
    for (const char* program : {"/usr/bin/mpirun.mpich", "/usr/sbin/sshd"}) {
      NEED_PROGRAM(program);
    }
    std::filesystem::create_directory(root / "claim");
    write("rota.yaml", concat("queues: {default: {}, user-queue: {}, tas-user-queue: {}}\n",
                              "volumes: {strategy-volume: ", root.string(), "/claim}"));
    startController({"--config", "rota.yaml"});
  }

  /// A host may forbid the namespaces that mounts need. CI's may not.
  bool lacksMounts() const {
    return std::getenv("CI") == nullptr &&
           !mentions(json({"nodes"}).fields("0.features"), {"mounts"});
  }

  /// All pods' lines, sorted, from a job that must finish.
  Words linesFrom(const std::string& file, const std::string& script) const {
    Words lines = linesOf(ok({"run", "--on-host", "--all-pods", file, "--", "sh", "-c", script}));
    std::ranges::sort(lines);
    return lines;
  }

  void writeBatchJob(const std::string& fields, const std::string& container) const {
    write("job.yaml", concat("{apiVersion: batch/v1, kind: Job, spec: {", fields,
                             ", template: {spec: {containers: [{image: i, ", container, "}]}}}}"));
  }

  void writeMpiJob(const std::string& runPolicy) const {
    write("job.yaml", concat(R"(apiVersion: kubeflow.org/v2beta1
kind: MPIJob
spec:
  mpiImplementation: MPICH
  mpiReplicaSpecs:
    Launcher: {template: {spec: {containers: [{image: i, command: [mpirun.mpich, --no-such]}]}}}
    Worker: {replicas: 2, template: {spec: {containers: [{image: i}]}}}
  runPolicy: )",
                             runPolicy));
  }

  void writeDltsJob(const std::string& user, const std::string& fields) const {
    write("job.json", concat(R"({"jobName": "n", "vcName": "default", "image": "i", "cmd": "no",)",
                             "\n", R"("userName": ")", user, "\", ", fields, "}"));
  }

  std::string submitted(const Words& arguments) const {
    return linesOf(ok(Words{"submit"} + arguments)).at(0);
  }

  const std::string me = getpwuid(geteuid())->pw_name;
};

class SampleManifests : public Manifests {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(folder)) {
      GTEST_SKIP() << "the sample manifests are not in " << folder;
    }
    Manifests::SetUp();
  }

  const Path folder = Path(sourceDir()).parent_path() / "shared/samples";
};

// The deciding pod's end would stop the others, so each waits for all.
std::string afterAll(int pods, const std::string& script) {
  return concat(
      script,
      "; touch done-$ROTA_JOB_ID-$ROTA_RANK; until [ $(ls done-$ROTA_JOB_ID-* | wc -l) = ", pods,
      " ]; do sleep 0.01; done");
}

TEST_F(SampleManifests, OfEachKindRunOnAHost) {
  EXPECT_EQ(linesFrom(folder / "mpijob-mpich-pi.yaml", "mpirun.mpich -n 2 printenv ROTA_INDEX"),
            (Words{"[launcher-0] 0", "[launcher-0] 1"}));
  EXPECT_EQ(linesFrom(folder / "pytorchjob-torchrun.yaml", afterAll(2, "echo $RANK $WORLD_SIZE")),
            (Words{"[master-0] 0 4", "[worker-0] 1 4"}));
  EXPECT_EQ(linesFrom(folder / "tfjob-chief-ps-worker.yaml",
                      afterAll(4, "echo $TF_CONFIG | grep -c '\"ps\"'")),
            (Words{"[chief-0] 1", "[ps-0] 1", "[worker-0] 1", "[worker-1] 1"}));
  EXPECT_EQ(linesFrom(folder / "jaxjob-cpu.yaml", "echo $PROCESS_ID $NUM_PROCESSES"),
            (Words{"[worker-0] 0 2", "[worker-1] 1 2"}));
  EXPECT_EQ(linesFrom(folder / "job-parallel.yaml", "echo $ROTA_QUEUE"),
            (Words{"[task 0] user-queue", "[task 1] user-queue", "[task 2] user-queue"}));
  EXPECT_EQ(linesFrom(folder / "job-indexed.yaml", "echo $JOB_COMPLETION_INDEX").at(9),
            "[task 9] 9");
}

TEST_F(SampleManifests, AClaimIsTheVolumeOfThatName) {
  if (lacksMounts()) {
    GTEST_SKIP() << "this host cannot give a pod mounts";
  }
  linesFrom(folder / "tfjob-multi-worker-pvc.yaml", afterAll(2, "touch /train/$ROTA_INDEX"));
  EXPECT_TRUE(std::filesystem::exists(root / "claim/1"));
}

TEST_F(Manifests, AnMpiJobFailsAfterItsBackoffLimit) {
  writeMpiJob("{backoffLimit: 1, suspend: true}");
  const std::string job = submitted({"--on-host", "--backoff", "0", "job.yaml"});
  EXPECT_EQ(show(job).fields("state pods"), "paused []");
  ok({"resume", job});
  await(job, "failed");
  EXPECT_EQ(show(job).fields("retriesSpent pods.0.name pods.0.attempt"), "1 launcher-0 2");
}

TEST_F(Manifests, OneWithAnImageWaitsForANodeThatRunsImages) {
  writeMpiJob("{}");
  const std::string job = submitted({"job.yaml"});
  EXPECT_EQ(show(job).fields("state pods spec.roles.worker.image"), "queued [] i");
  EXPECT_TRUE(mentions(ok({"why", job}), {"images", "--on-host"}));
}

TEST_F(Manifests, OneThatIsManagedElsewhereStaysQueued) {
  writeMpiJob("{managedBy: kueue.x-k8s.io/multikueue}");
  const Result kept = rota({"submit", "--on-host", "job.yaml", "--", "true"});
  EXPECT_TRUE(mentions(kept.err, {"warning", "multikueue"}));
  const std::string job = linesOf(kept.out).at(0);
  writeMpiJob("{managedBy: kubeflow.org/mpi-operator}");
  await(submitted({"--on-host", "job.yaml", "--", "true"}), "finished");
  EXPECT_EQ(show(job).fields("state reason conditions pods endpoints"),
            "queued ManagedElsewhere [] [] []");
  EXPECT_EQ(ok({"demand", "--json"}), "[]\n");
}

TEST_F(Manifests, ABatchJobsTasksShareItsBackoffLimit) {
  writeBatchJob("completions: 3, backoffLimit: 2", "command: [sh, -c, 'echo >>runs; exit 1']");
  await(submitted({"--on-host", "--backoff", "0", "job.yaml"}), "failed");
  EXPECT_EQ(read("runs"), "\n\n\n");
}

TEST_F(Manifests, FailJobStopsABatchJobAtOnce) {
  writeBatchJob(
      "completions: 3, podFailurePolicy: "
      "{rules: [{action: FailJob, onExitCodes: {operator: In, values: [42]}}]}",
      "command: [sh, -c, 'echo >>runs; exit 42']");
  await(submitted({"--on-host", "job.yaml"}), "failed");
  EXPECT_EQ(read("runs"), "\n");
}

TEST_F(Manifests, TheirOwnCommandsExpandVariablesAsKubernetesDoes) {
  writeBatchJob("completionMode: Indexed, completions: 1", R"x(command: [printf, '%s|'],
      args: ['$(A)', '$$(A)', '$(touch x)', '$(JOB_COMPLETION_INDEX)'], env: [{name: A, value: "a\n'b"}])x");
  EXPECT_EQ(ok({"run", "--on-host", "job.yaml"}), "a\n'b|$(A)|$(touch x)|0|");
  EXPECT_EQ(ok({"run", "--on-host", "job.yaml", "--", "echo", "$(A)"}), "$(A)\n");
}

TEST_F(Manifests, WarningsAndRefusalsHaveTheirLines) {
  writeMpiJob("{ttlSecondsAfterFinished: 5, \"\\e[2J\": 1}");
  const Result warned = rota({"submit", "--dry-run", "job.yaml"});
  EXPECT_EQ(warned.code, 0);
  EXPECT_TRUE(mentions(
      warned.err, {"warning: job.yaml:8: spec.runPolicy.ttlSecondsAfterFinished", "\\x1b[2J"}));
  write("again.json", warned.out);
  EXPECT_EQ(rota({"submit", "--dry-run", "again.json"}), (Result{0, warned.out, ""}));

  std::string text = read("job.yaml");
  write("job.yaml", text.replace(text.find("replicas: 2"), 11, "replicas: $N"));
  EXPECT_TRUE(fails(rota({"submit", "job.yaml"}), 2, {"job.yaml:7: ", "$N", "template"}));
  writeBatchJob("completions: 1", "name: a");
  EXPECT_TRUE(fails(rota({"submit", "--on-host", "job.yaml"}), 2, {"command", "after --"}));
}

TEST_F(Manifests, DltsJobsRunOnAHost) {
  if (lacksMounts()) {
    GTEST_SKIP() << "this host cannot give a pod mounts";
  }
  writeDltsJob(me + "@example.com", R"("resourcegpu": 1)");
  EXPECT_EQ(linesFrom("job.json", "echo $DLTS_ROLE_NAME $DLTS_USER_EMAIL $DLTS_NUM_GPU_PER_WORKER"),
            Words{"master " + me + "@example.com 1"});
  writeDltsJob(me, R"("jobtrainingtype": "PSDistJob", "numpsworker": 2)");
  EXPECT_EQ(linesFrom("job.json", "ssh worker-1 printenv DLTS_ROLE_IDX"), Words{"[ps-0] 1"});

  writeDltsJob(me, R"("jobtrainingtype": "InferenceJob", "resourcegpu": 2)");
  const std::string job =
      submitted({"--on-host", "job.json", "--", "sh", "-c",
                 "echo $DLTS_ROLE_NAME >$ROTA_ROLE$ROTA_INDEX; exec sleep 600"});
  EXPECT_EQ(lineIn("master0") + lineIn("worker1"), "masterworker");
  EXPECT_EQ(show(job).fields("spec.kind"), "service");
}

TEST_F(Manifests, AUserInTheFileMustBeTheCaller) {
  writeDltsJob("ada@example.com", R"("resourcegpu": 0)");
  const Words submit{"submit", "--suspend", "job.json"};
  EXPECT_TRUE(fails(rota(submit), 1, {"job.json:2: userName", "ada@example.com", me}));
  EXPECT_EQ(ok({"list", "--all", "--ids"}), "");

  connectWith(credential("nobody", {"--user", "nobody"}));
  writeDltsJob(me, R"("resourcegpu": 0)");
  EXPECT_TRUE(fails(rota(submit), 1, {"userName", "nobody"}));
}

TEST_F(Manifests, SecretsStayOutOfWhatIsPrinted) {
  writeDltsJob(me, R"("plugins": {"blobfuse": [{"accountName": "a", "accountKey": "hush",
                      "containerName": "c", "mountPath": "/c"}]})");
  writeBatchJob("completions: 1", "envFrom: [{secretRef: {name: s}}]");
  write("job.yaml",
        read("job.yaml") +
            "\n---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {T: hush}}");
  for (const char* file : {"job.json", "job.yaml"}) {
    const Result dry = rota({"submit", "--dry-run", file});
    EXPECT_TRUE(mentions(dry.err, {"left out"}));
    const std::string job = submitted({"--suspend", file});
    EXPECT_FALSE(mentions(
        dry.out + dry.err + ok({"show", job, "--json"}) + ok({"events", "--json"}), {"hush"}));
  }
  EXPECT_EQ(ok({"run", "--on-host", "job.yaml", "--", "printenv", "T"}), "hush\n");
}

}  // namespace
}  // namespace rota::e2e
