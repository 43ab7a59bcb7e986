#include "plugins/local/node.h"

#include <pwd.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "core/needs.h"
#include "core/wording.h"
#include "plugins/local/common/access_files.h"
#include "plugins/local/common/record_file.h"
#include "plugins/local/gpus.h"
#include "plugins/local/host_cgroups.h"
#include "plugins/local/ports.h"
#include "plugins/this_machine.h"

namespace rota::local {
namespace {

constexpr std::string_view kIdentityFormat = "rota-node 1";

Layout makeLayout(const Path& directory) {
  const Path absolute = std::filesystem::weakly_canonical(std::filesystem::absolute(directory));
  std::filesystem::create_directories(absolute.parent_path());
  makeDirectory(absolute, Layout::kPassable);
  return Layout(absolute);
}

/// The host name at first use: the log knows the node by it, and containers change theirs.
std::string rememberedName(const Layout& layout) {
  const std::string identity = readFile(layout.identity()).value_or("");
  if (const auto lines = split(identity, '\n'); !lines.empty()) {
    if (lines.size() < 2 || lines[0] != kIdentityFormat) {
      throw UnknownFormat(concat(layout.identity().string(), " is not in format \"",
                                 kIdentityFormat,
                                 "\". Run the Rota that wrote it, or a newer one."));
    }
    return std::string(lines[1]);
  }
  const std::string host = hostName();
  std::string name = host.empty() ? "localhost" : host;
  if (!publishFile(layout.identity(), concat(kIdentityFormat, "\n", name, "\n"), geteuid())) {
    throwErrno("write", layout.identity());
  }
  return name;
}

/// As a job's owner is named: in decimal if the uid has no account.
std::string ownAccountName() {
  passwd entry{};
  passwd* found = nullptr;
  std::vector<char> strings(std::size_t{64} << 10);
  getpwuid_r(geteuid(), &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(geteuid());
}

std::string bootId() {
  constexpr const char* kPath = "/proc/sys/kernel/random/boot_id";
  const std::string text = readFile(kPath).value_or("");
  if (text.empty()) {
    throwErrno("read", kPath);
  }
  return text.substr(0, text.find('\n'));
}

/// By device and inode, as homes in different containers may have the same path.
std::string cgroupName(const Layout& layout) {
  struct stat status{};
  if (stat(layout.root().c_str(), &status) != 0) {
    throwErrno("inspect", layout.root());
  }
  return concat("rota-", status.st_dev, "-", status.st_ino);
}

std::int64_t usableCpus() {
  std::array<cpu_set_t, 8> sets{};  // For up to 8,192 CPUs.
  if (sched_getaffinity(0, sizeof sets, sets.data()) != 0) {
    throwErrno("count the CPUs");
  }
  return CPU_COUNT_S(sizeof sets, sets.data());
}

std::optional<std::string> visibleDevices() {
  const char* value = std::getenv("CUDA_VISIBLE_DEVICES");  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

}  // namespace

PreparedNode prepareNode(const LocalLauncher::Options& options) {
  Layout layout = makeLayout(options.directory);
  const std::string remembered = rememberedName(layout);
  NodeInfo info{.name = options.name.empty() ? remembered : options.name,
                .address = options.address.empty() ? "localhost" : options.address,
                .boot = bootId(),
                .labels = options.labels,
                .onlyFor = geteuid() == 0 ? "" : ownAccountName()};
  std::ranges::sort(info.labels);
  makeDirectory(layout.records(), 0700);
  makeDirectory(layout.sockets(), 0700);
  makeDirectory(layout.pods(), Layout::kPassable);
  makeDirectory(layout.jobs(), Layout::kPassable);

  HostCgroups host = prepareCgroups(readFile("/proc/self/mountinfo").value_or(""),
                                    readFile("/proc/self/cgroup").value_or(""), cgroupName(layout));
  info.limits = host.limits;
  info.limitsProblem = host.limitsProblem;
  info.gpus = findGpus({.visible = visibleDevices(), .count = options.gpus});

  const std::int64_t cpu = usableCpus() * kWhole;
  const std::int64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  info.capacity = {
      .cpu = options.cpu.value_or(std::min(cpu, host.cpuCeiling.value_or(cpu))),
      .memory = options.memory.value_or(std::min(memory, host.memoryCeiling.value_or(memory))),
      .gpu = std::ssize(info.gpus) * kWhole,
      .custom = options.custom};
  std::ranges::sort(info.capacity.custom);

  PortClaim ports = claimPorts(layout, options.ports);
  info.ports = ports.range;
  info.features.emplace_back(feature::kInput);
  if (!options.controller.empty()) {
    info.features.emplace_back(feature::kWorkers);
  }
  if (access(kSshServer, X_OK) == 0 && access(kSshClient, X_OK) == 0) {
    info.features.emplace_back(feature::kSsh);
  }
  std::ranges::sort(info.features);
  return {std::move(layout), std::move(info), std::move(host.places), std::move(ports.locks)};
}

}  // namespace rota::local
