#include "test/e2e/harness/site.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <iostream>

#include "plugins/local/common/layout.h"
#include "plugins/local/common/pod_cgroups.h"
#include "plugins/local/common/record_file.h"
#include "test/paths.h"

namespace rota::e2e {
namespace {

namespace fs = std::filesystem;

Path makeRoot() {
  std::string pattern = fs::temp_directory_path() / "rota-e2e-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) {
    local::throwErrno("make", pattern);
  }
  fs::permissions(pattern, fs::perms(0755));
  return fs::canonical(pattern);
}

void writeFile(const Path& path, const std::string& content) {
  const Path draft = path.string() + ".new";
  if (!local::writeAll(local::openFile(draft, O_WRONLY | O_CREAT | O_TRUNC, 0644), content)) {
    local::throwErrno("write", draft);
  }
  fs::rename(draft, path);
}

/// A shim that is killed cannot remove its own.
void removeCgroups(const Path& home) {
  std::error_code none;
  for (const auto& entry : fs::directory_iterator(local::Layout(home / "node").records(), none)) {
    const auto file = local::RecordFile::open(entry.path());
    if (const auto record = file ? file->read() : std::nullopt) {
      const local::PodCgroups cgroups(record->offer);
      cgroups.remove();
    }
  }
}

}  // namespace

Site::Site() : root(makeRoot()) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  local::makeDirectory(work, 0777);
  local::makeDirectory(faults, 0777);
  env = {{"PATH", "/usr/bin:/bin"}, {"HOME", work}, {"ROTA_HOME", home}};
}

Site::~Site() {
  try {
    killEverything();
    while (waitpid(-1, nullptr, WNOHANG) > 0) {
    }
    fs::remove_all(root);
  } catch (const std::exception& error) {
    std::cerr << "cannot clean up: " << error.what() << '\n';
    std::abort();
  }
}

void Site::killEverything() {
  // All are stopped first, so that none sees another die.
  for (const local::Process& process : descendants()) {
    local::sendSignal(local::openProcess(process.id), SIGSTOP);
  }
  until("the end of every process", [] {
    const auto left = descendants();
    for (const local::Process& process : left) {
      local::killProcess(process.id);
    }
    return left.empty();
  });
  controller.reset();
  removeCgroups(home);
  for (const auto& [node, agent] : std::exchange(agents, {})) {
    removeCgroups(root / ("agent-" + node));
  }
}

Invocation Site::invocation(Words words) const {
  words[0] = programs / words[0];
  return {.words = std::move(words), .env = env, .directory = work, .account = account};
}

std::string Site::ok(const Words& arguments) const {
  Result result = rota(arguments);
  if (result.code != 0) {
    std::string command = "rota";
    for (const std::string& word : arguments) {
      command += " " + word;
    }
    throw std::runtime_error(concat(command, " exited with ", result.code, ":\n", result.err));
  }
  return std::move(result.out);
}

Json Site::events(const Words& arguments) const {
  return Json::ofLines(ok(Words{"events", "--json"} + arguments));
}

void Site::await(const std::string& job, const std::string& goal) const {
  const Result result = rota({"wait", job, "--for", goal, "--timeout", "50s"});
  if (result.code != 0) {
    throw std::runtime_error(result.err + rota({"why", job}).out);
  }
}

std::string Site::submit(const std::string& script, const Words& flags) const {
  return linesOf(ok(Words{"submit"} + flags + Words{"--", "sh", "-c", script})).at(0);
}

std::string Site::submitFile(const std::string& text) const {
  write("job.yaml", text);
  return linesOf(ok({"submit", "job.yaml"})).at(0);
}

bool Site::isIdle() const {
  const Json node = json({"nodes"})["0"];
  return node.fields("free") == node.fields("capacity") && node["pods"].number() == 0;
}

void Site::spawnController(const Words& flags) {
  Invocation rotad =
      invocation(Words{"rotad", "--home", home, "--cpus", "8", "--gpus", "2"} + flags);
  if (faulty_) {
    rotad.env.insert(
        {{"LD_PRELOAD", buildDir() + "/test/e2e/libe2e_faults.so"}, {"ROTA_TEST_FAULTS", faults}});
  }
  controller = std::make_unique<Child>(std::move(rotad));
}

void Site::startController(const Words& flags) {
  spawnController(flags);
  until("the controller", [this] {
    if (controller->hasEnded()) {
      throw std::runtime_error("the controller did not start:\n" + controller->err());
    }
    return controller->err().find(" serves ") != std::string::npos;
  });
}

void Site::killController() {
  controller->signal(SIGKILL);
  controller->finish();
}

void Site::restartController(const Words& flags) {
  killController();
  startController(flags);
}

Path Site::credential(const std::string& name, const Words& flags) const {
  write(name + ".pem", ok(Words{"credential", "create"} + flags));
  return work / (name + ".pem");
}

void Site::connectWith(const Path& credential, const std::string& through) {
  connectLocally();
  env.insert_or_assign("ROTA_ADDRESS", through.empty() ? address() : through);
  env.insert_or_assign("ROTA_CREDENTIAL", credential);
}

Invocation Site::agentInvocation(const std::string& node, const Words& flags) const {
  const auto lacks = [&flags](const char* flag) { return std::ranges::count(flags, flag) == 0; };
  Words words{"rota-agent", "--home", root / ("agent-" + node), "--cpus", "4", "--gpus", "2"};
  if (lacks("--join")) {
    words = words + Words{"--join", address()};
  }
  if (lacks("--credential")) {
    const Path file = work / (node + ".pem");
    words =
        words + Words{"--credential", fs::exists(file) ? file : credential(node, {"--node", node})};
  }
  return invocation(words + flags);
}

void Site::startAgent(const std::string& node, const Words& flags) {
  Child& agent = *(agents[node] = std::make_unique<Child>(agentInvocation(node, flags)));
  until("the agent of " + node, [&] {
    if (agent.hasEnded()) {
      throw std::runtime_error("the agent did not start:\n" + agent.err());
    }
    return agent.err().find(" has joined ") != std::string::npos;
  });
}

void Site::killAgent(const std::string& node) {
  agents.at(node)->signal(SIGKILL);
  agents.at(node)->finish();
}

void Site::awaitNode(const std::string& name, const std::string& state) const {
  until(concat("node ", name, " to be ", state),
        [&] { return json({"nodes"}).where("name", name).each("state") == Words{state}; });
}

void Site::setFault(const std::string& name, const std::string& value) {
  faulty_ = true;
  writeFile(faults / name, value);
}

void Site::reboot() {
  killEverything();
  setFault("boot_id", concat("boot-", ++boots_, "\n"));
}

void Site::dropUnsyncedWrites() const {
  std::map<ino_t, std::uintmax_t> synced;
  for (const std::string& line : linesOf(local::readFile(faults / "synced").value_or(""))) {
    synced[std::stoull(line)] = std::stoull(line.substr(line.find(' ')));
  }
  for (const auto& entry : fs::recursive_directory_iterator(home)) {
    struct stat status{};
    if (lstat(entry.path().c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
      fs::permissions(entry, fs::perms::owner_write, fs::perm_options::add);
      fs::resize_file(entry, std::min(entry.file_size(), synced[status.st_ino]));
    }
  }
}

void Site::sharePrograms() {
  const Path shared = root / "bin";
  local::makeDirectory(shared, 0755);
  for (const char* name :
       {"rota", "rotad", "rota-agent", "rota-shim", "rota-endpoints", "rota-replay"}) {
    fs::copy_file(programs / name, shared / name);
    fs::permissions(shared / name, fs::perms(0755));
  }
  programs = shared;
}

std::string Site::read(const std::string& name) const {
  return local::readFile(work / name).value_or("");
}

void Site::write(const std::string& name, const std::string& content) const {
  writeFile(work / name, content);
}

std::string Site::lineIn(const std::string& name) const {
  std::string text;
  until("a line in " + name, [&] {
    text = read(name);
    return text.find('\n') != std::string::npos;
  });
  return text.substr(0, text.find('\n'));
}

ProcessId Site::processIn(const std::string& name) const {
  const auto process = local::findProcess(std::stoi(lineIn(name)));
  if (!process) {
    throw std::runtime_error(concat("the process in ", name, " has ended"));
  }
  return process->id;
}

ProcessId parentOf(const ProcessId& process) {
  return local::findProcess(local::findProcess(process.pid).value().parent).value().id;
}

void awaitEnd(const ProcessId& process) {
  until(concat("the end of process ", process.pid), [&] { return !isAlive(process); });
}

}  // namespace rota::e2e
