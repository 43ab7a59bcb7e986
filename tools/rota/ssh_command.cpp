#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <map>

#include "core/kubernetes.h"
#include "core/spec.h"
#include "core/wording.h"
#include "plugins/formats/text.h"
#include "plugins/local/common/posix.h"
#include "plugins/local/common/ssh_config.h"
#include "tools/rota/commands.h"
#include "tools/rota/connection.h"
#include "tools/rota/endpoint_wait.h"

namespace rota {
namespace {

struct SshOptions : CommonOptions {
  JobRequest request;
  std::string pod;
  bool config = false;
  bool terminal = false;
  Arguments command;
};

/// The ways into a job, once they are open.
struct SshTarget {
  std::string pod;
  std::vector<Peer> peers;
  AccessReply access;
  Arguments proxy{};  // Without its pod. Empty if the pods are reached directly.
  std::map<std::string, std::string> ownSshdUsers{};  // By pod, where a manifest runs the sshd.
};

/// It names the controller, since an editor runs it with another environment.
Arguments proxyCommandOf(const SshOptions& options) {
  const Client::Options controller = briefly(options);
  Arguments words{siblingProgram("rota"), "forward", concat(options.request.job), "ssh", "--stdio"};
  if (controller.address.empty()) {
    words.push_back("--home=" + std::filesystem::absolute(controller.home).string());
  } else {
    words.insert(words.begin(),
                 {"env", "ROTA_ADDRESS=" + controller.address,
                  "ROTA_CREDENTIAL=" + std::filesystem::absolute(controller.credential).string()});
  }
  if (options.request.task) {
    words.push_back(concat("--task=", *options.request.task));
  }
  return words;
}

bool isSshEndpoint(const EndpointStatus& endpoint) {
  return endpoint.kind == nameOf(EndpointKind::ssh);
}

std::string podToLogInTo(const JobStatus& job, std::string asked) {
  if (asked.empty()) {
    asked = roleToEnter(job.spec).name;
  }
  std::string ofRole;
  std::vector<std::string> known;
  for (const Role& role : job.spec.roles) {
    for (std::uint32_t index = 0; index < role.replicas; ++index) {
      if (podName(role.name, index) == asked) {
        return asked;
      }
    }
    if (role.replicas > 0) {
      known.push_back(podName(role.name, 0));
      ofRole = role.name == asked ? known.back() : ofRole;
      known.back() += role.replicas > 1 ? " to " + podName(role.name, role.replicas - 1) : "";
    }
  }
  if (ofRole.empty()) {
    throw ProgramError(kExitFailed, concat("job ", job.summary.id, " has no pod ", inQuotes(asked)),
                       known.empty() ? "" : concat("--pod takes ", joined(known), "."));
  }
  return ofRole;
}

/// Whether a pod that is placed is about to open its ssh.
bool isAnyOpening(const JobStatus& job) {
  return std::ranges::any_of(job.endpoints, [&job](const EndpointStatus& endpoint) {
    const auto pod = std::ranges::find(job.pods, endpoint.pod, &PodStatus::name);
    return isSshEndpoint(endpoint) && endpoint.state == nameOf(EndpointState::pending) &&
           endpoint.message.empty() && pod != job.pods.end() &&
           (pod->state == nameOf(PodState::starting) || pod->state == nameOf(PodState::running));
  });
}

/// What the image calls the account that the pod runs as. Empty if it does not say.
std::string userInPod(Client& client, const AttemptKey& key) {
  constexpr std::size_t kLongestName = 256;
  ClientSession session = client.openSession({.key = key, .command = {"id", "-un"}});
  SessionOutput last;
  std::string said;
  while (!last.exitCode && last.problem.empty() && said.size() < kLongestName) {
    last = session.wait().value_or(SessionOutput());
    said += last.out;
  }
  const std::string name(trimmed(said));
  const bool isPlain = std::ranges::all_of(name, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter == '.';
  });
  return last.exitCode == 0 && isPlain ? name : "";
}

void findOwnSshdUsers(Client& client, const JobStatus& job, SshTarget& target) {
  std::map<std::string, std::string> ofRole;
  for (const PodStatus& pod : job.pods) {
    if (pod.state == nameOf(PodState::running) && roleNamed(job.spec, pod.key.role).ownSshd) {
      std::string& user = ofRole[pod.key.role];
      user = user.empty() ? userInPod(client, pod.key) : user;
      user = user.empty() ? target.access.user : user;
      target.ownSshdUsers[pod.name] = user;
    }
  }
}

SshTarget awaitSsh(const SshOptions& options) {
  Client client(patiently(options));
  JobStatus job = client.show(options.request).job;
  requireTask(job, options.request);
  SshTarget target{podToLogInTo(job, options.pod), {}, {}};
  if (hasImage(job.spec)) {
    target.proxy = proxyCommandOf(options);
  }
  const bool isNew = std::ranges::none_of(job.endpoints, isSshEndpoint);
  if (isNew) {
    client.addEndpoint({options.request.job, {.kind = EndpointKind::ssh}});
  }
  target.access = client.access({.job = options.request.job});
  const auto isTarget = [&target](const EndpointStatus& endpoint) {
    return isSshEndpoint(endpoint) && endpoint.pod == target.pod;
  };
  // The pods learn of each other's new ports only as those open.
  job = awaitJob(client, options.request, [&](const JobStatus& now) {
    return endpointsRun(now, isTarget) && !((isNew || options.config) && isAnyOpening(now));
  });
  for (const EndpointStatus& endpoint : job.endpoints) {
    if (isSshEndpoint(endpoint) && endpoint.port) {
      target.peers.push_back({endpoint.pod, endpoint.host, *endpoint.port});
    }
  }
  if (hasImage(job.spec)) {
    findOwnSshdUsers(client, job, target);
  }
  return target;
}

/// `name` stands for the chosen pod, and `name`-POD for each.
std::vector<local::SshHost> hostsOf(const SshTarget& target, const std::string& name) {
  std::vector<local::SshHost> hosts = local::sshHostsOf(target.peers, name + "-");
  for (std::size_t index = 0; index < hosts.size() && !target.proxy.empty(); ++index) {
    hosts[index].proxy = target.proxy;
    hosts[index].proxy.push_back("--pod=" + target.peers[index].name);
    if (const auto own = target.ownSshdUsers.find(target.peers[index].name);
        own != target.ownSshdUsers.end()) {
      hosts[index].foreignUser = own->second;
    }
  }
  const auto chosen = std::ranges::find(target.peers, target.pod, &Peer::name);
  hosts.at(chosen - target.peers.begin()).names.push_back(name);
  return hosts;
}

std::string sshNameOf(const JobRequest& request) {
  return concat("rota-", request.job, request.task ? concat(".", *request.task) : "");
}

int printSshConfig(const SshOptions& options) {
  const SshTarget target = awaitSsh(options);
  // Jobs of different controllers may have the same id.
  const local::Path all = Client::stateDirectory() / "rota-ssh";
  const local::Path folder =
      all / concat(options.request.job, "-", std::hash<std::string>()(target.access.hostPublicKey));
  if (folder.string().find("${") != std::string::npos) {
    throw ProgramError(kExitFailed, "an ssh config cannot hold the ${ in " + folder.string(),
                       "Set XDG_STATE_HOME to another folder.");
  }
  const std::string config =
      local::sshConfig(hostsOf(target, sshNameOf(options.request)), target.access.user,
                       local::unexpanded(folder / "id"), local::unexpanded(folder / "known_hosts"));
  std::filesystem::create_directories(all.parent_path());
  local::makeDirectory(all, 0700);
  local::makeDirectory(folder, 0700);
  if (!local::publishFile(folder / "id", target.access.userKey, geteuid()) ||
      !local::publishFile(folder / "known_hosts", local::knownHosts(target.access.hostPublicKey),
                          geteuid())) {
    local::throwErrno("write the job's keys to", folder);
  }
  std::cout << config;
  return kExitDone;
}

/// Leaves nothing on disk. ssh closes the descriptors that it inherits, so it reads this process's.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view content) : file_(memfd_create("rota-ssh", MFD_CLOEXEC)) {
    if (!file_ || fchmod(file_.get(), 0600) != 0 || !local::writeAll(file_, content)) {
      local::throwErrno("hold the job's keys in memory");
    }
  }

  std::string path() const { return concat("/proc/", getpid(), "/fd/", file_.get()); }

 private:
  local::Fd file_;
};

/// As in a job file: one string goes to the shell, and a list is argv.
std::string remoteCommand(Arguments words) {
  if (words.size() > 1) {
    std::ranges::transform(words, words.begin(), local::asShellWord);
  }
  return joined(words, " ");
}

int runSshClient(Arguments words) {
  const std::vector<char*> argv = local::pointersTo(words);
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    execvp(argv[0], argv.data());
    printError("cannot run ssh: " + local::describeErrno(errno),
               "Install openssh-client, or use `rota exec`.");
    _exit(kExitFailed);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0) {
    local::throwErrno("run ssh");
  }
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int logIn(const SshOptions& options) {
  const SshTarget target = awaitSsh(options);
  const std::string name = sshNameOf(options.request);
  const MemoryFile key(target.access.userKey);
  const MemoryFile known(local::knownHosts(target.access.hostPublicKey));
  const MemoryFile config(
      local::sshConfig(hostsOf(target, name), target.access.user, key.path(), known.path()));
  Arguments words{"ssh", "-F", config.path(), "--", name};
  if (options.terminal) {
    words.insert(words.begin() + 1, "-tt");
  }
  if (!options.command.empty()) {
    words.push_back(remoteCommand(options.command));
  }
  return runSshClient(std::move(words));
}

}  // namespace

Command sshCommand() {
  const auto options = std::make_shared<SshOptions>();
  return {
      .name = "ssh",
      .summary = "Log in to a job's pod, or print a config for plain ssh, scp and editors",
      .details =
          "Adds the ssh endpoint if the job has none, and waits for it. A command of one word\n"
          "goes to the pod's shell; several words are its argv. Exits with the command's code,\n"
          "or with 255 if ssh fails.",
      .flags = {{"--pod", "POD", "Such as worker-1, or a role's first (default: the lead pod)",
                 into(options->pod)},
                taskFlag(options->request.task, "The task of an array"),
                {"-t,--tty", "", "Give the command a terminal", into(options->terminal)},
                {"--config", "", "Print a config, in which the pod is the host rota-JOB",
                 into(options->config)},
                homeFlag(*options)},
      .operands = {{"JOB", "The job's id", into(options->request.job, parseJobId)}},
      .rest = Rest::afterDashes,
      .takeRest = appendTo(options->command),
      .examples = {"rota ssh 12", "rota ssh 12 --pod worker-1 -- nvidia-smi",
                   "rota ssh 12 --config > job.ssh; scp -F job.ssh rota-12:model.pt ."},
      .run = [options] {
        if (options->config && (options->terminal || !options->command.empty())) {
          throw ProgramError(kExitUsage, "--config runs nothing, so it takes no command or --tty");
        }
        return options->config ? printSshConfig(*options) : logIn(*options);
      }};
}

}  // namespace rota
