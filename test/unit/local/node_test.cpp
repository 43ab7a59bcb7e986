// What a node offers.

#include <unistd.h>

#include "plugins/local/gpus.h"
#include "plugins/local/host_cgroups.h"
#include "test/unit/local/fixture.h"

namespace rota::local {
namespace {

using Detection = LauncherTest;
using Gpus = std::vector<Gpu>;

TEST_F(Detection, OptionsWinOverTheMachine) {
  EXPECT_GT(node().capacity.cpu, 0);
  EXPECT_GT(node().capacity.memory, 0);
  EXPECT_EQ(node().address, "localhost");
  EXPECT_EQ(node().boot + "\n", readFile("/proc/sys/kernel/random/boot_id"));
  closeController();
  options_.cpu = 500;
  options_.memory = 1024;
  options_.gpus = 2;
  options_.custom = {{"seat", 1}, {"licence", 3}};
  EXPECT_EQ(controller().recover().node.capacity,
            (Resources{500, 1024, 2000, {{"licence", 3}, {"seat", 1}}}));
}

TEST_P(EverySetting, ANodeSaysWhoItIsAndWhoseJobsItRuns) {
  options_.name = "gpu7";
  options_.address = "10.0.0.7";
  options_.labels = {{"zone", "b"}, {"rack", "a1"}};
  EXPECT_EQ(node().name, "gpu7");
  EXPECT_EQ(node().address, "10.0.0.7");
  EXPECT_EQ(node().labels, (std::vector<Variable>{{"rack", "a1"}, {"zone", "b"}}));
  EXPECT_EQ(node().onlyFor, geteuid() == 0 ? "" : shell("true").owner);
}

TEST_F(Detection, TheNameIsTheFirstHostName) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  EXPECT_EQ(node().name, host.data());
  EXPECT_EQ(readFile(layout().identity()), concat("rota-node 1\n", host.data(), "\n"));
  closeController();
  ASSERT_TRUE(publishFile(layout().identity(), "rota-node 2\nformer\n", geteuid()));
  EXPECT_THROW(Controller{options_}, UnknownFormat);
  ASSERT_TRUE(publishFile(layout().identity(), "rota-node 1\nformer\n", geteuid()));
  EXPECT_EQ(controller().recover().node.name, "former");
}

TEST(GpuDetection, NumbersFollowThePciBus) {
  EXPECT_EQ(findGpus({mockNvml()}), (Gpus{{0, "First"}, {1, "Second"}, {2, "Third"}}));
  EXPECT_EQ(findGpus({"no-such-library.so"}), Gpus());
}

TEST(GpuDetection, TheDaemonsVisibleDevicesKeepTheirNumbers) {
  EXPECT_EQ(findGpus({mockNvml(), "2,0"}), (Gpus{{0, "First"}, {2, "Third"}}));
  EXPECT_EQ(findGpus({mockNvml(), "GPU-ab2, 2"}), (Gpus{{1, "Second"}, {2, "Third"}}));
  EXPECT_EQ(findGpus({mockNvml(), "1,-1,0"}), (Gpus{{1, "Second"}}));
  for (const char* none : {"", "3", "GPU-ab", "NoDevFiles"}) {
    EXPECT_EQ(findGpus({mockNvml(), none}), Gpus()) << none;
  }
}

TEST(GpuDetection, ACountTakesTheFirstAndMakesUpTheRest) {
  EXPECT_EQ(findGpus({mockNvml(), "1,2", 1}), (Gpus{{1, "Second"}}));
  EXPECT_EQ(findGpus({mockNvml(), "1", 2}), (Gpus{{1, "Second"}, {3, ""}}));
  EXPECT_EQ(findGpus({"no-such-library.so", std::nullopt, 2}), (Gpus{{0, ""}, {1, ""}}));
}

/// Plain files in place of the kernel's.
class CgroupDetection : public LauncherTest {
 protected:
  void put(const std::string& file, const std::string& content) const {
    std::filesystem::create_directories((work_ / file).parent_path());
    ASSERT_TRUE(publishFile(work_ / file, content, geteuid()));
  }

  HostCgroups detectV2(const std::string& own) const {
    return prepareCgroups(
        concat("35 24 0:30 / ", work_.string(), " rw shared:9 - cgroup2 cgroup2 rw,nsdelegate\n"),
        "0::" + own + "\n", "rota-x");
  }

  void putService(const std::string& processes, const std::string& enabled) const {
    put("service/cgroup.controllers", "cpuset cpu io memory\n");
    put("service/cgroup.subtree_control", enabled);
    put("service/cgroup.procs", processes);
    put("service/rota-daemon/cgroup.procs", "");
  }
};

TEST_F(CgroupDetection, V1InAContainerWithoutTheCpuController) {
  put("memory/cgroup.procs", "");
  put("memory/memory.limit_in_bytes", "4096\n");
  put("cpu/cpu.cfs_quota_us", "-1\n");
  put("cpu/cpu.cfs_period_us", "100000\n");
  const HostCgroups host = prepareCgroups(
      concat("1 0 0:1 /box ", work_.string(), "/memory rw - cgroup cgroup rw,memory\n",
             "2 0 0:2 /box ", work_.string(), "/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"),
      "5:cpuset:/\n4:memory:/box\n3:cpu,cpuacct:/box\n0::/\n", "rota-x");
  EXPECT_EQ(host.places, (std::vector<CgroupPlace>{{work_ / "memory/rota-x", false, false, true}}));
  EXPECT_EQ(host.limits, "cgroup v1");
  EXPECT_TRUE(host.limitsProblem.starts_with("CPU shares are not enforced"));
  EXPECT_EQ(host.memoryCeiling, 4096);
  EXPECT_EQ(host.cpuCeiling, std::nullopt);
}

TEST_F(CgroupDetection, V2WithItsControllersHandedDown) {
  putService("", "cpu memory\n");
  put("memory.max", "8192\n");
  put("service/memory.max", "max\n");
  put("service/cpu.max", "150000 100000\n");
  const HostCgroups host = detectV2("/service/rota-daemon");
  EXPECT_EQ(host.places, (std::vector<CgroupPlace>{{work_ / "service/rota-x", true, true, true}}));
  EXPECT_EQ(host.limits, "cgroup v2");
  EXPECT_EQ(host.limitsProblem, "");
  EXPECT_EQ(host.memoryCeiling, 8192);
  EXPECT_EQ(host.cpuCeiling, 1500);
}

TEST_F(CgroupDetection, V2IsRearrangedOnlyByADaemonThatIsAloneInIt) {
  putService(concat("1\n", getpid(), "\n"), "");
  EXPECT_TRUE(detectV2("/service").limitsProblem.starts_with("memory limits and CPU shares"));
  EXPECT_EQ(contentOf("service/rota-daemon/cgroup.procs"), "");
  EXPECT_EQ(contentOf("service/cgroup.subtree_control"), "");

  putService(concat(getpid(), "\n"), "");
  detectV2("/service");
  EXPECT_EQ(contentOf("service/rota-daemon/cgroup.procs"), "0");
  EXPECT_EQ(contentOf("service/cgroup.subtree_control"), "+cpu +memory");
}

}  // namespace
}  // namespace rota::local
