#include <unistd.h>

#include <iostream>
#include <thread>

#include "core/wording.h"
#include "plugins/formats/json.h"
#include "rpc/unix_socket.h"
#include "tools/common/terminal.h"
#include "tools/rota/commands.h"
#include "tools/rota/connection.h"
#include "tools/rota/processes.h"

namespace rota {
namespace {

std::filesystem::path personalHome(const CommonOptions& options) {
  return std::filesystem::absolute(options.home.empty() ? Client::personalHome() : options.home);
}

struct UpOptions : CommonOptions {
  Arguments rotadFlags;
};

/// The controller tells of a cluster's failure after 5 s.
ControllerStatus statusOnceConnected(const std::filesystem::path& home) {
  constexpr std::chrono::seconds kPatience{10};
  constexpr std::chrono::milliseconds kBetweenLooks{50};
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  Client client({.home = home});
  ControllerStatus status = client.status();
  while (status.kubernetesProblem == "connecting" && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(kBetweenLooks);
    status = client.status();
  }
  return status;
}

int up(const UpOptions& options) {
  const auto home = personalHome(options);
  const bool started = ensureController(home, options.rotadFlags);
  const ControllerStatus status = statusOnceConnected(home);
  std::cout << printable(concat("controller ", started ? "started" : "already running", " on ",
                                status.home, " (pid ", status.pid, ")"))
            << '\n';
  warnOfKubernetes(status);
  if (!started && !options.rotadFlags.empty()) {
    printWarning("it keeps the flags that it was started with",
                 "To change them, run `rota down` first. Jobs go on running.");
  }
  return kExitDone;
}

int down(const CommonOptions& options) {
  const auto home = personalHome(options);
  const std::string where = printable(home.string());
  std::optional<Client> client;
  try {
    client.emplace(Client::Options{.home = home});
  } catch (const Unreachable&) {
    if (access((home / kSocketName).c_str(), W_OK) != 0 && errno == EACCES) {
      throw ProgramError(
          kExitFailed,
          concat("cannot reach the controller of ", home.string(), ": Permission denied"),
          "Only its own account and root can stop it.");
    }
    std::cout << "no controller is running on " << where << '\n';
    return kExitDone;
  }
  client->shutdown();
  std::cout << "controller stopped on " << where << "; jobs go on running\n";
  return kExitDone;
}

struct StatusOptions : CommonOptions {
  StatusRequest request;
};

int status(const StatusOptions& options) {
  const ControllerStatus status = Client(briefly(options)).status(options.request);
  if (options.json) {
    std::cout << printable(toJson(status)) << '\n';
    return kExitDone;
  }
  Table facts;
  facts.add({"Version", status.version});
  facts.add({"Pid", concat(status.pid)});
  facts.add({"Home", status.home});
  facts.add({"Position", concat(status.position)});
  facts.add({"HTTP", status.http.empty() ? "-" : status.http});
  facts.add({"Dashboard", status.dashboard.empty() ? "-" : status.dashboard});
  facts.add({"Listen", status.listen.empty() ? "-" : status.listen});
  if (!status.kubernetes.empty()) {
    const std::string& problem = status.kubernetesProblem;
    facts.add({"Kubernetes", concat(status.kubernetes, problem.empty() ? "" : ": ", problem)});
  }
  facts.add({"User", status.user + (status.admin ? " (admin)" : "")});
  if (options.request.digest) {
    facts.add({"Digest", status.digest});
  }
  std::cout << facts.text(Palette(STDOUT_FILENO));
  return kExitDone;
}

}  // namespace

Command upCommand() {
  const auto options = std::make_shared<UpOptions>();
  return {.name = "up",
          .summary = "Start a personal controller in the background",
          .details =
              "Returns once it answers, and does nothing if one runs already. Its messages go to\n"
              "rotad.log in its home. Other flags, such as --cpus, --gpus, --memory, --resource\n"
              "and --http, go to rotad; `rotad --help` lists them.",
          .flags = {homeFlag(*options)},
          .rest = Rest::unknown,
          .takeRest = appendTo(options->rotadFlags),
          .examples = {"rota up", "rota up --cpus 8 --gpus 2 --resource licence=4"},
          .run = [options] { return up(*options); }};
}

Command downCommand() {
  const auto options = std::make_shared<CommonOptions>();
  return {.name = "down",
          .summary = "Stop the personal controller; jobs go on running",
          .flags = {homeFlag(*options)},
          .examples = {"rota down"},
          .run = [options] { return down(*options); }};
}

Command statusCommand() {
  const auto options = std::make_shared<StatusOptions>();
  return {.name = "status",
          .summary = "Show the controller's version, pid, log position and addresses",
          .flags = {{"--digest", "", "Add the state's digest, to compare with `rota replay digest`",
                     into(options->request.digest)},
                    jsonFlag(*options),
                    homeFlag(*options)},
          .examples = {"rota status", "rota status --digest --json"},
          .run = [options] { return status(*options); }};
}

}  // namespace rota
