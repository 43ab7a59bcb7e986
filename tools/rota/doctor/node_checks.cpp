// Whether this machine can run pods.

#include <poll.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/ringbuffer_sink.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/timex.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "core/needs.h"
#include "core/wording.h"
#include "plugins/local/common/access_files.h"
#include "plugins/local/common/protocol.h"
#include "plugins/local/gpus.h"
#include "plugins/local/helper.h"
#include "plugins/local/host_cgroups.h"
#include "plugins/this_machine.h"
#include "tools/common/program.h"
#include "tools/rota/doctor/checks.h"

namespace rota::doctor {
namespace {

using local::readFile;

bool canRun(const std::filesystem::path& program) { return access(program.c_str(), X_OK) == 0; }

Finding cgroupFinding(const std::string& whose, const std::string& limits,
                      const std::string& problem) {
  if (problem.empty()) {
    return {"cgroups", Severity::ok,
            concat(whose, " enforces memory limits and CPU shares, with ", limits), ""};
  }
  return {"cgroups", Severity::warning, concat("for ", whose, ", ", problem),
          geteuid() == 0
              ? "Start the daemon from its unit: `systemctl enable --now rotad`, or rota-agent."
              : "Start your controller from its unit: `systemctl --user enable --now rotad`."};
}

bool hasNvidiaCard() {
  std::error_code noBus;
  return std::ranges::any_of(
      std::filesystem::directory_iterator("/sys/bus/pci/devices", noBus),
      [](const std::filesystem::directory_entry& device) {
        return readFile(device.path() / "vendor") == "0x10de\n" &&
               readFile(device.path() / "class").value_or("").starts_with("0x03");
      });
}

std::string gpusText(const std::vector<Gpu>& gpus) {
  std::map<std::string, std::uint64_t> counts;
  for (const Gpu& gpu : gpus) {
    ++counts[gpu.type];
  }
  std::vector<std::string> kinds;
  kinds.reserve(counts.size());
  for (const auto& [type, count] : counts) {
    kinds.push_back(concat(count, " ", type));
  }
  return concat(counted(gpus.size(), "GPU"), " (", joined(kinds), ")");
}

std::string storageRemedy(std::string_view name) {
  if (name == feature::kMounts) {
    return "Install bubblewrap, and allow user namespaces to accounts without privilege.";
  }
  return name == feature::kCopies ? "Install rclone."
                                  : "Let the daemon's account open /dev/fuse; fuse3 does that.";
}

}  // namespace

Findings checkPrograms() {
  std::vector<std::string> missing;
  for (const char* name :
       {"rota", "rotad", "rota-agent", "rota-replay", "rota-shim", "rota-endpoints"}) {
    if (!canRun(siblingProgram(name))) {
      missing.emplace_back(name);
    }
  }
  const std::string folder = siblingProgram("rota").parent_path();
  if (missing.empty()) {
    return {{"programs", Severity::ok, "all are in " + folder, ""}};
  }
  return {{"programs", Severity::problem, concat(folder, " lacks ", joined(missing)),
           "Install Rota again: its programs must be in one folder."}};
}

Findings checkCgroups(const std::vector<NodeStatus>& nodes) {
  const auto own = std::ranges::find(nodes, hostName(), &NodeStatus::name);
  if (own != nodes.end() && !own->kubernetes && own->state == "ready") {
    return {cgroupFinding("node " + own->name, own->limits, own->limitsProblem)};
  }
  const std::string mounts = readFile("/proc/self/mountinfo").value_or("");
  // An agent's machine has no controller to ask.
  const auto unit = local::foreseeCgroups(mounts, "0::/system.slice/rota-pods.service\n");
  if (unit.limitsProblem.empty()) {
    return {cgroupFinding("rota-pods.service", unit.limits, "")};
  }
  const auto host = local::foreseeCgroups(mounts, readFile("/proc/self/cgroup").value_or(""));
  return {cgroupFinding("a daemon started from here", host.limits, host.limitsProblem)};
}

Findings checkGpus() {
  // What a daemon would log.
  constexpr std::size_t kMostWarnings = 64;
  const auto warnings = std::make_shared<spdlog::sinks::ringbuffer_sink_mt>(kMostWarnings);
  spdlog::default_logger()->sinks() = {warnings};
  warnings->set_formatter(
      std::make_unique<spdlog::pattern_formatter>("%v", spdlog::pattern_time_type::utc, ""));
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  const std::vector<Gpu> gpus = local::findGpus(
      {.visible = visible != nullptr ? std::optional<std::string>(visible) : std::nullopt});

  Findings findings;
  for (const std::string& warning : warnings->last_formatted()) {
    findings.push_back({"gpus", Severity::warning, warning,
                        "See what `nvidia-smi` says as this account. After an upgrade of the "
                        "driver, reboot."});
  }
  const std::string within =
      visible != nullptr ? concat(" within CUDA_VISIBLE_DEVICES=", visible) : "";
  if (!gpus.empty()) {
    const std::string driver = readFile("/sys/module/nvidia/version").value_or("");
    findings.push_back({"gpus", Severity::ok,
                        concat(gpusText(gpus), within, driver.empty() ? "" : ", driver ",
                               driver.substr(0, driver.find('\n'))),
                        ""});
  } else if (findings.empty() && hasNvidiaCard()) {
    findings.push_back(
        {"gpus", Severity::warning, "there is an NVIDIA card, but NVML shows no GPU" + within,
         within.empty() ? concat("Install NVIDIA's driver, with ", local::GpuQuery().library, ".")
                        : "Unset that variable before you start the daemon."});
  } else if (findings.empty()) {
    findings.push_back({"gpus", Severity::ok, "none" + within, ""});
  }
  return findings;
}

Findings checkSsh() {
  Findings findings;
  for (const auto& [program, package] : {std::pair{local::kSshServer, "openssh-server"},
                                         std::pair{local::kSshClient, "openssh-client"}}) {
    if (!canRun(program)) {
      findings.push_back({"ssh", Severity::warning,
                          concat("there is no ", program, ", so no pod here can have ssh"),
                          concat("Install ", package, ", and restart the daemon.")});
    }
  }
  if (findings.empty()) {
    findings.push_back(
        {"ssh", Severity::ok, concat(local::kSshServer, " and ", local::kSshClient), ""});
  }
  return findings;
}

Findings checkStorage() {
  const local::Helper probe(siblingProgram("rota-shim"), {local::kProbeProtocol}, SOCK_SEQPACKET);
  Findings findings;
  std::vector<std::string> working;
  std::vector<std::string> causes;
  std::array<char, PATH_MAX> packet{};
  pollfd source{probe.socket(), POLLIN, 0};
  ssize_t size = 0;
  while (poll(&source, 1, kPatience / std::chrono::milliseconds(1)) > 0 &&
         (size = recv(probe.socket(), packet.data(), packet.size(), 0)) > 0) {
    const std::string answer(packet.data(), size);
    const std::size_t space = answer.find(' ');
    const std::string name = answer.substr(0, space);
    if (space == std::string::npos) {
      working.push_back(name);
      continue;
    }
    // Few need NFS mounted by Rota, and a feature that builds on a missing one repeats its cause.
    const std::string cause = answer.substr(space + 1);
    if (name != feature::kNfs && std::ranges::count(causes, cause) == 0) {
      causes.push_back(cause);
      findings.push_back({"storage", Severity::warning,
                          concat("no pod here can have ", name, ": ", cause), storageRemedy(name)});
    }
  }
  if (!working.empty()) {
    findings.push_back({"storage", Severity::ok, "pods can have " + joined(working), ""});
  } else if (findings.empty()) {
    findings.push_back({"storage", Severity::problem, "rota-shim does not answer",
                        "Install Rota again: its programs must be of one version."});
  }
  return findings;
}

Findings checkClock() {
  timex clock{};
  if (const int state = adjtimex(&clock); state >= 0 && state != TIME_ERROR) {
    return {{"clock", Severity::ok, "synchronised", ""}};
  }
  return {
      {"clock", Severity::warning,
       "not synchronised; a wrong time makes credentials fail, and misdates events",
       "Run a time service, as with `timedatectl set-ntp true`. In a container, the host must."}};
}

}  // namespace rota::doctor
