// The frameworks, in pods.

#include "test/e2e/harness/programs.h"
#include "test/kube/images_site.h"
#include "test/paths.h"

namespace rota::e2e {
namespace {

const std::string kPiOfTwoPods = "pi is 3.14159265, from 2 ranks\n";

class MpiInPods : public ImagesSite {
 protected:
  void SetUp() override {
    ImagesSite::SetUp();
    NEED_PROGRAM("/usr/bin/mpicc.openmpi");
    NEED_PROGRAM("/usr/bin/mpicc.mpich");
  }

  /// With BusyBox, and the example as /home/mpiuser/pi.
  std::string mpiImage(const std::string& name, const std::string& mpi, const std::string& script,
                       const Words& flags) const {
    const std::string source = sourceDir() + "/deploy/examples/mpi/pi.c";
    return imageOf(name,
                   concat("mkdir -p home/mpiuser usr/bin etc/ssh\n", "mpicc.", mpi, " '", source,
                          "' -o home/mpiuser/pi\n", R"(
      for applet in cat env id ls sh sleep sort; do ln -s busybox usr/bin/$applet; done
      ln -s mpirun.)",
                          mpi, " usr/bin/mpirun\n", script),
                   // One of Open MPI's other transports needs a link from a maintainer script.
                   Words{"--package", "busybox-static", "--env", "OMPI_MCA_pml=ob1"} + flags,
                   {source});
  }

  /// It has no sshd.
  std::string openMpiImage() const {
    return mpiImage("openmpi", "openmpi", "", {"--package", "openmpi-bin"});
  }

  /// With an account and an sshd, as the MPI operator's images have them.
  std::string operatorsImage() const {
    return mpiImage("mpi-operator", "openmpi", R"(
      printf '%s\n' root:*:0:0::/root:/bin/sh mpiuser:*:1000:1000::/home/mpiuser:/bin/sh >etc/passwd
      printf '%s\n' 'StrictHostKeyChecking no' 'UserKnownHostsFile /dev/null' 'LogLevel ERROR' \
        'Port 2222' >etc/ssh/ssh_config
      printf '%s\n' 'HostKey /home/mpiuser/.ssh/id_rsa' 'PidFile none' 'StrictModes no' \
        'Port 2222' >home/mpiuser/.sshd_config)",
                    {"--package", "openmpi-bin", "--package", "openssh-server"});
  }

  /// A pod's log has stderr too, where Open MPI warns if its own child's exec comes first.
  std::string launchersOutputOf(const std::string& job) const {
    std::string output;
    for (const std::string& line : linesOf(outputOf(job, "launcher-0"))) {
      output += mentions(line, {"plm:rsh: Warning: setpgid("}) ? "" : line + "\n";
    }
    return output;
  }

  void expectPi(const std::string& fields, const std::string& uid) {
    const std::string job =
        submitFile(concat("image: ", openMpiImage(),
                          "\nframework: openmpi\nreplicas: 2\nresources: {cpu: ", mostCpusOfANode(),
                          "}\n", fields, R"(
command: cat /etc/mpi/hostfile; mpirun id -u; mpirun /home/mpiuser/pi)"));
    EXPECT_EQ(launchersOutputOf(job),
              concat("worker-0 slots=1\nworker-1 slots=1\n", uid, "\n", uid, "\n", kPiOfTwoPods));
    const Json pods = show(job)["pods"];
    EXPECT_NE(pods.fields("1.node"), pods.fields("2.node"));
  }
};

using SlowMpiInPods = MpiInPods;

TEST_F(SlowMpiInPods, RunsAsRoot) {
  begin(toolsImageIn(*lab));
  account.clear();
  expectPi("", "0");
}

TEST_F(MpiInPods, RunsAsAnotherUser) {
  begin(toolsImageIn(*lab), "kubernetes: {allow: [anyUser]}");
  expectPi("kubernetes: {runAsUser: 1000}", "1000");
}

TEST_F(SlowMpiInPods, RunsOnTheHostsNetwork) {
  begin(toolsImageIn(*lab), "kubernetes: {allow: [hostNetwork]}");
  expectPi("kubernetes: {hostNetwork: true}", "4321");
}

TEST_F(SlowMpiInPods, RunsWithMpich) {
  const std::string image = mpiImage("mpich", "mpich", "", {"--package", "mpich"});
  begin(toolsImageIn(*lab));
  const std::string job = submitFile(concat("image: ", image, R"(
framework: mpich
replicas: 2
resources: {cpu: 100m}
command: mpirun sh -c 'echo $ROTA_INDEX' | sort; mpirun /home/mpiuser/pi)"));
  EXPECT_EQ(launchersOutputOf(job), "0\n1\n" + kPiOfTwoPods);
}

TEST_F(SlowMpiInPods, TheOperatorsSampleRunsWithOnlyItsImageChangedAndNoTools) {
  const Path sample = Path(sourceDir()).parent_path() / "shared/samples/mpijob-openmpi-pi.yaml";
  const auto text = local::readFile(sample);
  if (!text) {
    skipTest("there is no sample " + sample.string());
  }
  const std::string image = operatorsImage();
  lab->reserveNodes();  // Each of its pods asks for a whole CPU.
  begin("", "kubernetes: {allow: [anyUser]}");
  std::string changed;
  for (const std::string& line : linesOf(*text)) {
    const std::size_t at = line.find("image: ");
    changed +=
        (at == std::string::npos ? line : concat(line.substr(0, at), "image: ", image)) + "\n";
  }
  const std::string job = submitFile(changed);
  EXPECT_EQ(launchersOutputOf(job), kPiOfTwoPods);
  EXPECT_TRUE(mentions(ok({"events", job, "--json"}), {"2222"}));
}

TEST_F(SlowMpiInPods, AManifestsWorkersWithoutACommandGetRotasSsh) {
  const std::string container =
      concat("{name: a, image: '", openMpiImage(), "', resources: {requests: {cpu: 100m}}");
  begin(toolsImageIn(*lab));
  const std::string job = submitFile(concat(R"(
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata: {name: pi}
spec:
  mpiReplicaSpecs:
    Worker: {replicas: 2, template: {spec: {containers: [)",
                                            container, R"(}]}}}
    Launcher: {replicas: 1, template: {spec: {containers: [)",
                                            container, ", args: [mpirun, /home/mpiuser/pi]}]}}}"));
  EXPECT_EQ(launchersOutputOf(job), kPiOfTwoPods);
}

using FrameworksInPods = ImagesSite;
using SlowFrameworksInPods = ImagesSite;

TEST_F(FrameworksInPods, PodsMeetWhereTheirVariablesSay) {
  begin("");
  const auto submitMeeting = [this](const std::string& framework, const std::string& place) {
    return submitFile(concat("image: ", kImage, "\nframework: ", framework, R"(
replicas: 2
resources: {cpu: 10m}
command: |
  set -- )",
                             place, R"(
  [ $ROTA_INDEX = 1 ] || exec nc -l $2
  until echo rank $3 | nc -N $1 $2; do sleep 0.1; done
)"));
  };
  const Words jobs{
      submitMeeting("pytorch", "$MASTER_ADDR $MASTER_PORT $RANK"),
      submitMeeting("jax", "$COORDINATOR_ADDRESS $COORDINATOR_PORT $PROCESS_ID"),
      submitMeeting(
          "tensorflow",
          R"sh($(echo $TF_CONFIG | sed -E 's/.*\["([^:]*):([0-9]*)".*index":(.).*/\1 \2 \3/'))sh")};
  for (const std::string& job : jobs) {
    EXPECT_EQ(outputOf(job), "rank 1\n");
  }
}

TEST_F(SlowFrameworksInPods, ADistributedDltsJobHasItsFoldersSudoAndTheHostsNetwork) {
  const std::string image = bareImage();
  begin(toolsImageIn(*lab), "kubernetes: {allow: [sudo, hostNetwork]}");
  const std::string job = submitFile(concat("image: ", image, R"(
framework: dlts
dlts: {hostNetwork: true}
replicas: 2
resources: {cpu: 10m}
command: |
  set -e
  touch /job/a /work/a /data/a
  cat /job/hostfile
  ssh worker-1 'echo $DLTS_ROLE_NAME $DLTS_ROLE_IDX $DLTS_UID $DLTS_HOST_NETWORK $(whoami) $(sudo whoami)'
  nc $DLTS_SD_worker0_IP $DLTS_SD_worker0_SSH_PORT -e sh -c 'read line; echo ${line%%-O*} >/tmp/said'
  cat /tmp/said
  echo $POD_IP)"));
  const Words lines = linesOf(outputOf(job, "ps-0"));
  ASSERT_EQ(lines.size(), 5);
  EXPECT_EQ(Words(lines.begin(), lines.end() - 1),
            (Words{"worker-0 slots=0", "worker-1 slots=0", "worker 1 4321 enable nobody root",
                   "SSH-2.0"}));
  EXPECT_EQ(lines.back(),
            get("/api/v1/nodes/" + show(job).fields("pods.0.node"))["status.addresses"]
                .where("type", "InternalIP")
                .fields("0.address"));
}

TEST_F(SlowFrameworksInPods, DeepSpeedGetsItsFlagsAndReachesItsHosts) {
  const std::string image = imageOf("deepspeed", R"sh(mkdir -p usr/bin
      for applet in cat hostname sh sleep; do ln -s busybox usr/bin/$applet; done
      printf '#!/bin/sh\ncat ${1#*=}; echo $4 $6; ssh worker-1 hostname\n' >usr/bin/deepspeed
      chmod +x usr/bin/deepspeed)sh",
                                    {"--package", "busybox-static"});
  begin(toolsImageIn(*lab));
  const std::string job = submitFile(concat("image: ", image, R"(
framework: deepspeed
replicas: 2
resources: {cpu: 10m}
command: [deepspeed, train.py])"));
  const std::string said = outputOf(job, "launcher-0");
  EXPECT_TRUE(mentions(said, {"worker-0 slots=1\nworker-1 slots=1\n--master_addr=worker-0.rota-",
                              " train.py\nworker-1\n"}));
}

}  // namespace
}  // namespace rota::e2e
