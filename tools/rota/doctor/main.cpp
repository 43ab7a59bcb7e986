// The work of `rota doctor`, apart from `rota` because it links the daemons' libraries.

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>

#include "plugins/formats/json.h"
#include "plugins/formats/text.h"
#include "tools/common/terminal.h"
#include "tools/daemon/daemon.h"
#include "tools/rota/doctor/checks.h"
#include "tools/rota/doctor_command.h"

namespace rota::doctor {
namespace {

Findings examine(const DoctorOptions& options) {
  Findings findings;
  // One check that fails must not hide the others.
  const auto run = [&findings](const char* name, const std::function<Findings()>& check) {
    try {
      std::ranges::move(check(), std::back_inserter(findings));
    } catch (const std::exception& error) {
      findings.push_back({name, Severity::problem, error.what(), "Mend that, and check again."});
    }
  };
  const Client::Options client = onlyIfThere(options);
  std::vector<NodeStatus> nodes;
  run("controller", [&] {
    std::error_code hidden;
    if (client.address.empty() && exists(client.home / kAgentLockName, hidden)) {
      return Findings();
    }
    ControllerFindings found = checkController(client);
    nodes = std::move(found.nodes);
    return found.findings;
  });
  if (const auto& file = options.credential.empty() ? client.credential : options.credential;
      !file.empty()) {
    run("credential", [&] { return checkCredential(file); });
  }
  if (!options.kubeconfig.empty()) {
    run("kubeconfig", [&] { return checkKubeconfig(options.kubeconfig, options.space); });
  }
  run("programs", checkPrograms);
  run("cgroups", [&] { return checkCgroups(nodes); });
  run("gpus", checkGpus);
  run("ssh", checkSsh);
  run("storage", checkStorage);
  run("disk", [&] { return checkDisk(client.home.empty() ? Client::defaultHome() : client.home); });
  run("clock", checkClock);
  return findings;
}

std::string findingsText(const Findings& findings) {
  constexpr std::array kColours{Colour::green, Colour::yellow, Colour::red};
  Table table;
  for (const Finding& finding : findings) {
    table.add({{std::string(nameOf(finding.status)),
                kColours.at(static_cast<std::size_t>(finding.status))},
               finding.check,
               finding.message});
    if (!finding.remedy.empty()) {
      for (const std::string_view line : split(finding.remedy, '\n')) {
        table.add({"", "", std::string(line)});
      }
    }
  }
  return table.text(Palette(STDOUT_FILENO));
}

int report(const DoctorOptions& options) {
  std::signal(SIGPIPE, SIG_IGN);
  const Findings findings = examine(options);
  std::cout << (options.json ? printable(toJson(findings)) + "\n" : findingsText(findings));
  checkOutput();
  // The thread that asks the controller may still be waiting.
  std::_Exit(std::ranges::count(findings, Severity::problem, &Finding::status) > 0 ? kExitFailed
                                                                                   : kExitDone);
}

}  // namespace
}  // namespace rota::doctor

int main(int argc, char** argv) {
  using namespace rota;
  return runProgram(argc, argv, [](const Arguments& arguments) {
    return runCommand(doctorCommandWith(doctor::report), arguments);
  });
}
