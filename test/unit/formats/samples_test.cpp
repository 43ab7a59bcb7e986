// The upstream projects' own examples, which are kept outside this repository.

#include <filesystem>

#include "plugins/formats/yaml.h"
#include "test/paths.h"
#include "test/unit/formats/reading.h"

namespace rota::reading {
namespace {

class Samples : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(folder_)) {
      GTEST_SKIP() << "the sample manifests are not in " << folder_;
    }
  }

  ReadJob sample(const std::string& name, bool onHost = false) const {
    return jobOf(loadDocument(folder_ / (name + ".yaml"), "the sample"), onHost);
  }

 private:
  std::filesystem::path folder_ =
      std::filesystem::path(sourceDir()).parent_path() / "shared/samples";
};

TEST_F(Samples, HaveTheirRolesResourcesAndRetries) {
  const std::string pi = "1 launcher (cpu 1, memory 1Gi); 2 worker daemon (cpu 1, memory 1Gi); ";
  const std::string torch = "pytorch: 1 master (cpu 1); 1 worker (cpu 1); lead; 1000000 retries";
  for (const auto& [name, expected] : std::map<std::string, std::string>{
           {"mpijob-openmpi-pi", "openmpi: " + pi + "all; 6 retries"},
           {"mpijob-intel-pi", "intelmpi: " + pi + "all; 6 retries"},
           {"mpijob-mpich-pi", "mpich: " + pi + "all; 6 retries"},
           {"mpijob-openmpi-gpu",
            "openmpi: 1 launcher (nothing); 2 worker daemon (cpu 1, gpu 1); all; 6 retries"},
           {"pytorchjob-simple", torch},
           {"pytorchjob-torchrun", torch},
           {"pytorchjob-elastic-echo", "pytorch: 2 worker (cpu 1); any; 1000000 retries"},
           {"pytorchjob-elastic-imagenet", "pytorch: 2 worker (cpu 4); any; 1000000 retries"},
           {"tfjob-chief-ps-worker",
            "tensorflow: 1 chief (cpu 1); 2 worker (cpu 1); 1 ps daemon (cpu 1); lead; 0 retries"},
           {"tfjob-multi-worker-pvc", "tensorflow: 2 worker (cpu 1, gpu 1); lead; 0 retries"},
           {"jaxjob-cpu", "jax: 2 worker (cpu 1); all; 1000000 retries"},
           {"job-parallel", ": 1 worker (cpu 1, memory 200Mi); all; 6 retries"},
           {"job-indexed", "indexed: 1 worker (cpu 1, memory 200Mi); all; 6 retries"},
           {"job-pod-failure-policy", ": 1 worker (cpu 1); all; 6 retries"}}) {
    const ReadJob job = sample(name);
    const JobSpec& spec = job.spec;
    EXPECT_EQ(concat(spec.framework, ": ", rolesIn(spec), "; ", nameOf(spec.success), "; ",
                     spec.retries, " retries"),
              expected)
        << name;
    for (const Role& role : spec.roles) {
      EXPECT_NE(role.podTemplate.find(jsonString(role.image)), std::string::npos) << name;
    }
    EXPECT_EQ(joined(job.warnings).find("unknown"), std::string::npos) << joined(job.warnings);
  }
}

TEST_F(Samples, OfMpiKeepTheirSshdOnlyInTheirImages) {
  for (const std::string name : {"mpijob-openmpi-pi", "mpijob-intel-pi", "mpijob-mpich-pi"}) {
    const JobSpec spec = sample(name).spec;
    EXPECT_EQ(spec.roles[0].command, (Texts{"mpirun", "-n", "2", "/home/mpiuser/pi"}));
    EXPECT_EQ(spec.roles[0].entrypoint, name != "mpijob-openmpi-pi");
    EXPECT_EQ(spec.roles[1].command.at(0), "/usr/sbin/sshd");
    EXPECT_TRUE(spec.roles[1].ownSshd && !spec.roles[0].ownSshd);
    EXPECT_EQ(spec.kubernetes->sshAuthMountPath, "/home/mpiuser/.ssh");
    EXPECT_EQ(spec.mpi->slots, 1);
    EXPECT_EQ(sample(name, true).spec.roles[1].command, (Texts{"sleep", "infinity"}));
  }
  EXPECT_EQ(sample("mpijob-intel-pi").warnings, Texts());
}

TEST_F(Samples, OfBatchJobsAreArrays) {
  const JobSpec parallel = sample("job-parallel").spec;
  EXPECT_EQ(parallel.array, (ArraySpec{{{0, 2}}, 3, 0, true}));
  EXPECT_EQ(parallel.name + " " + parallel.queue, "sample-job user-queue");
  EXPECT_EQ(sample("job-indexed").spec.array, (ArraySpec{{{0, 9}}, 10, 0, true}));
  const ReadJob policy = sample("job-pod-failure-policy");
  EXPECT_EQ(policy.spec.array, (ArraySpec{{{0, 11}}, 3, 0, true}));
  EXPECT_EQ(policy.spec.retryRules, (std::vector<RetryRule>{{{42}, {}, RetryAction::failJob}}));
  EXPECT_EQ(policy.warnings, Texts());
}

TEST_F(Samples, KeepTheirFrameworksSettings) {
  EXPECT_EQ(sample("pytorchjob-torchrun").spec.pytorch->procsPerNode, "2");
  const ReadJob elastic = sample("pytorchjob-elastic-imagenet");
  EXPECT_EQ(elastic.spec.pytorch->elastic, (ElasticOptions{1, 3, 100}));
  EXPECT_EQ(elastic.spec.roles[0].env, (std::vector<Variable>{{"LOGLEVEL", "DEBUG"}}));
  EXPECT_TRUE(placesIn(elastic).at(0).ends_with("spec.elasticPolicy.metrics"));
  EXPECT_EQ(sample("tfjob-multi-worker-pvc").spec.mounts,
            (std::vector<Mount>{{.path = "/train", .claim = "strategy-volume"}}));
}

}  // namespace
}  // namespace rota::reading
