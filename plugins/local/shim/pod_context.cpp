#include "plugins/local/shim/pod_context.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "core/wording.h"

namespace rota::local {
namespace {

/// A message has to fit in the room that the record has set aside.
constexpr std::size_t kLongestProblem = 1000;

template <typename Address>
bool isTaken(int family, const Address& address) {
  const Fd probe(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!probe) {
    return false;
  }
  // As any server does, so that the closed connections of an earlier one do not count.
  const int on = 1;
  setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  return bind(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 &&
         errno == EADDRINUSE;
}

void checkPort(const BookedPort& port) {
  sockaddr_in ipv4{};
  ipv4.sin_family = AF_INET;
  ipv4.sin_port = htons(port.number);
  sockaddr_in6 ipv6{};
  ipv6.sin6_family = AF_INET6;
  ipv6.sin6_port = ipv4.sin_port;
  if (!isTaken(AF_INET, ipv4) && !isTaken(AF_INET6, ipv6)) {
    return;
  }
  const std::string problem = concat("port ", port.number, " (", port.name, ") is in use");
  if (port.fixed) {
    throw UnfitLaunch(problem);
  }
  throw std::runtime_error(problem);
}

/// NAME or FOLDER/NAME, and not in tmp/, where the owner could have put a link.
bool isFitName(const std::string& name) {
  const auto parts = split(name, '/');
  const auto isDots = [](std::string_view part) { return part == "." || part == ".."; };
  return !parts.empty() && parts.size() <= 2 && parts[0] != "tmp" && joined(parts, "/") == name &&
         name.find('\0') == std::string::npos && std::ranges::none_of(parts, isDots);
}

}  // namespace

PodContext::Folder::~Folder() {
  if (made) {
    removeTree(path);
  }
}

PodContext::PodContext(const Layout& layout, Launch launch, const Path& hostfile,
                       const PodCgroups& cgroups)
    : launch_(std::move(launch)),
      account_(launch_.owner),
      cgroups_(cgroups),
      folder_{layout.pod(launch_.key)} {
  if (!launch_.problem.empty()) {
    throw UnfitLaunch(launch_.problem.substr(0, kLongestProblem));
  }
  std::ranges::for_each(launch_.booking.ports, checkPort);
  if (lchown(hostfile.c_str(), account_.uid(), -1) != 0) {
    throwErrno("hand over", hostfile);
  }
  setVariable("ROTA_HOSTFILE", hostfile);
  setVariable("ROTA_STOP_FILE", layout.stopFile(launch_.key));
  takeWindow();
  for (const NodeVariable& variable : launch_.nodeEnv) {
    setVariable(variable.name, valueOf(variable.fact) + variable.suffix);
  }
  for (const PodFile& file : std::exchange(launch_.files, {})) {
    write(file);
  }
}

void PodContext::startStorage(const Layout& layout, const Path& programs) {
  if (PodStorage::isNeeded(launch_)) {
    storage_.start(
        launch_, account_, cgroups_,
        {folder(), layout.copyTurns(), {folder(), layout.job(launch_.key.job), programs}});
  }
}

std::string PodContext::valueOf(NodeFact fact) {
  switch (fact) {
    case NodeFact::podFolder:
      return folder();
    case NodeFact::uid:
      return std::to_string(account_.uid());
    case NodeFact::gid:
      return std::to_string(account_.gid());
  }
  throw UnfitLaunch("the node's Rota is too old for this job's variables");
}

/// `rota run -t` passes it this way, since the program starts before the client can attach.
void PodContext::takeWindow() {
  constexpr std::string_view kName = "ROTA_TERMINAL_SIZE";
  const std::string size = variable(kName).value_or("");
  if (const auto numbers = split(size, 'x'); numbers.size() == 2) {
    window_ = {.rows = static_cast<std::uint16_t>(leadingNumber(numbers[0]).value_or(0)),
               .columns = static_cast<std::uint16_t>(leadingNumber(numbers[1]).value_or(0))};
  }
  std::erase_if(launch_.env, [&](const Variable& variable) { return variable.name == kName; });
}

const Path& PodContext::folder() {
  const Path& path = folder_.path;
  if (folder_.made) {
    return path;
  }
  makeDirectory(path, Layout::kPassable);
  folder_.made = true;
  makeDirectory(path / "tmp", 0700);
  if (lchown((path / "tmp").c_str(), account_.uid(), account_.gid()) != 0) {
    throwErrno("hand over", path / "tmp");
  }
  setVariable("PATH", concat((path / "bin").string(), ":",
                             variable("PATH").value_or("/usr/local/bin:/usr/bin:/bin")));
  return path;
}

void PodContext::write(const PodFile& file) {
  if (!isFitName(file.name)) {
    throw UnfitLaunch(
        concat("\"", file.name.substr(0, kLongestProblem), "\" is no name for a pod's file"));
  }
  if (file.name.starts_with("bin/") && folder_.path.native().find(':') != std::string::npos) {
    throw UnfitLaunch("the node's home has a colon in its path, and so cannot be in a pod's PATH");
  }
  const Path path = folder() / file.name;
  makeDirectory(path.parent_path(), Layout::kPassable);
  if (!publishFile(path, file.content, account_.uid(), file.executable ? 0700 : 0600)) {
    throwErrno("write", path);
  }
}

std::optional<std::string> PodContext::variable(std::string_view name) const {
  const auto found = std::ranges::find(launch_.env, name, &Variable::name);
  return found == launch_.env.end() ? std::nullopt : std::optional(found->value);
}

void PodContext::setVariable(const std::string& name, const std::string& value) {
  std::erase_if(launch_.env, [&](const Variable& variable) { return variable.name == name; });
  launch_.env.push_back({name, value});
}

std::vector<std::string> PodContext::environmentWith(const std::vector<Variable>& winners) const {
  std::vector<std::string> entries;
  entries.reserve(launch_.env.size() + winners.size());
  for (const Variable& variable : launch_.env) {
    if (std::ranges::count(winners, variable.name, &Variable::name) == 0) {
      entries.push_back(variable.name + "=" + variable.value);
    }
  }
  for (const Variable& variable : winners) {
    entries.push_back(variable.name + "=" + variable.value);
  }
  return entries;
}

}  // namespace rota::local
