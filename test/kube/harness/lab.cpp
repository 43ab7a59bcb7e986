#include "test/kube/harness/lab.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/wording.h"
#include "test/paths.h"

namespace rota::e2e {
namespace {

const std::string kLabScript = sourceDir() + "/test/kube-lab/kube-lab";
const Path kLabs = buildDir() + "/test/labs";

std::string variable(const char* name, const std::string& otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

const char* nameOf(Tier tier) { return tier == Tier::api ? "api" : "node"; }

/// The first process of one of a lab's boxes, if that runs.
std::optional<ProcessId> initOf(const Path& lab, const std::string& box) {
  const std::string record = local::readFile(lab / "pids" / box).value_or("");
  const auto pid = local::leadingNumber(record);
  const auto process = pid ? local::findProcess(static_cast<pid_t>(*pid)) : std::nullopt;
  if (!process || record != concat(*pid, " ", process->id.startTicks, "\n")) {
    return std::nullopt;
  }
  return process->id;
}

void enterNetwork(const local::Fd& network) {
  if (setns(network.get(), CLONE_NEWNET) != 0) {
    local::throwErrno("enter a network");
  }
}

/// Other tests wait until the result is closed.
local::Fd takeTurn(const Path& file) {
  std::filesystem::create_directories(file.parent_path());
  local::Fd lock = local::openFile(file, O_RDWR | O_CREAT);
  if (flock(lock.get(), LOCK_EX) != 0) {
    local::throwErrno("lock", file);
  }
  return lock;
}

bool ciMustHave(Tier tier) {
  const bool cgroupV1 =
      local::readFile("/proc/self/cgroup").value_or("").find(":memory:") != std::string::npos;
  return std::getenv("CI") != nullptr && (tier == Tier::api || cgroupV1);
}

std::string versionOf(const std::vector<Path>& inputs) {
  std::string all;
  for (const Path& input : inputs) {
    all += std::to_string(
        std::hash<std::string>()(local::readFile(std::filesystem::canonical(input)).value()));
  }
  return std::to_string(std::hash<std::string>()(all));
}

}  // namespace

void skipTest(const std::string& why) {
  [&why] { GTEST_SKIP() << why; }();
  // GoogleTest takes this one as already reported.
  throw testing::AssertionException({testing::TestPartResult::kSkip, "", 0, why.c_str()});
}

Lab::Lab(Tier tier, bool own) : outside_(open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC)) {
  if (const std::string foreign = variable("ROTA_TEST_KUBECONFIG"); !foreign.empty() && !own) {
    kubeconfig_ = std::filesystem::absolute(foreign);
    // One cluster serves both tiers, and a pod that must run could land on a node that is played.
    turn_ = takeTurn(kLabs / "foreign.lock");
    return;
  }
  const std::string named = variable(tier == Tier::api ? "ROTA_TEST_API_LAB" : "ROTA_TEST_LAB");
  folder_ = named.empty() ? kLabs / nameOf(tier) : Path(named);
  if (own || (named.empty() && !initOf(folder_, "control"))) {
    start(tier);
  }
  const auto control = initOf(folder_, "control");
  if (!control) {
    throw std::runtime_error("no lab is running in " + folder_.string());
  }
  folder_ = std::filesystem::canonical(folder_);
  kubeconfig_ = folder_ / "kubeconfig";
  inside_ =
      local::Fd(open(concat("/proc/", control->pid, "/ns/net").c_str(), O_RDONLY | O_CLOEXEC));
  enterNetwork(inside_);
}

Lab::~Lab() {
  if (std::exchange(inside_, local::Fd())) {
    setns(outside_.get(), CLONE_NEWNET);
  }
  if (own_ && runOutside({kLabScript, "down", folder_}).code == 0 && !testing::Test::HasFailure()) {
    local::removeTree(folder_);
  }
}

void Lab::start(Tier tier) {
  if (const Result check = runOutside({kLabScript, "check", nameOf(tier)}); check.code != 0) {
    if (ciMustHave(tier)) {
      throw std::runtime_error(check.err);
    }
    skipTest(check.err);
  }
  std::string pattern = std::filesystem::temp_directory_path() / "rota-lab-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) {
    local::throwErrno("make", pattern);
  }
  folder_ = pattern;
  mustRunOutside({kLabScript, "up", nameOf(tier), folder_});
  own_ = true;
}

void Lab::reserveNodes() {
  if (!turn_) {
    turn_ = takeTurn(folder_ / "home/nodes.lock");
  }
}

void Lab::killNode(const std::string& name) const {
  if (!own_) {
    throw std::logic_error("other tests share this cluster");
  }
  local::killProcess(initOf(folder_, name).value());
  until("the end of " + name, [&] { return !initOf(folder_, name); });
}

std::string Lab::image(const std::string& name, const std::vector<Path>& inputs,
                       const Recipe& recipe) const {
  const std::string loader = variable("ROTA_TEST_IMAGE_LOADER");
  if (isForeign() && loader.empty()) {
    skipTest("it needs an image on the nodes, and ROTA_TEST_IMAGE_LOADER is not set");
  }
  const std::string version = versionOf(inputs);
  std::string reference = concat("kube-lab.test/", name, ":", version);
  const Path folder = kLabs / "images" / name;
  const Path archive = folder / (version + ".tar");
  std::filesystem::create_directories(folder);
  const local::Fd turn = takeTurn(folder.string() + ".lock");
  const Path loaded = folder_ / "home" / concat("loaded-", name, "-", version);
  if (!isForeign() && std::filesystem::exists(loaded)) {
    return reference;
  }
  if (!std::filesystem::exists(archive)) {
    std::filesystem::remove_all(folder);
    std::filesystem::create_directory(folder);
    mustRunOutside(recipe(reference, folder / "draft.tar"));
    std::filesystem::rename(folder / "draft.tar", archive);
  }
  if (isForeign()) {
    mustRunOutside({"sh", "-c", loader + " \"$0\"", archive});
  } else {
    mustRunOutside({kLabScript, "load", folder_, archive});
    local::openFile(loaded, O_WRONLY | O_CREAT);
  }
  return reference;
}

Result Lab::runOutside(const Words& words) const {
  if (inside_) {
    enterNetwork(outside_);
  }
  Child child(command(words));
  if (inside_) {
    enterNetwork(inside_);
  }
  siginfo_t ended{};
  waitid(P_PID, child.pid(), &ended, WEXITED | WNOWAIT);
  return child.finish();
}

void Lab::mustRunOutside(const Words& words) const {
  if (const Result result = runOutside(words); result.code != 0) {
    throw std::runtime_error(concat(words[0], " exited with ", result.code, ":\n", result.err));
  }
}

Invocation Lab::command(const Words& words) {
  Invocation invocation{.words = Words{"/usr/bin/env"} + words, .env = {}, .directory = "."};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    invocation.env.emplace(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
  }
  invocation.env["PATH"] += concat(":", variable("KUBE_LAB_HOME", "/opt/kube-lab"), "/bin");
  return invocation;
}

}  // namespace rota::e2e
