#include "tools/rota/doctor_command.h"

#include "tools/rota/commands.h"
#include "tools/rota/processes.h"

namespace rota {
namespace {

int becomeDoctor(const DoctorOptions& options) {
  if (!options.space.empty() && options.kubeconfig.empty()) {
    throw ProgramError(kExitUsage, "--namespace goes with --kubeconfig");
  }
  Arguments arguments;
  const auto pass = [&arguments](const std::string& flag, const std::string& value) {
    if (!value.empty()) {
      arguments.push_back(flag + "=" + value);
    }
  };
  pass("--home", options.home);
  pass("--credential", options.credential);
  pass("--kubeconfig", options.kubeconfig);
  pass("--namespace", options.space);
  if (options.json) {
    arguments.emplace_back("--json");
  }
  becomeSibling("rota-doctor", arguments);
}

}  // namespace

Command doctorCommandWith(const std::function<int(const DoctorOptions&)>& run) {
  const auto options = std::make_shared<DoctorOptions>();
  return {
      .name = "doctor",
      .summary = "Check this machine and its controller, and say how to mend each finding",
      .details =
          "It changes nothing, and needs neither root nor a controller. Run it as the daemon's\n"
          "account to see what that would find. It exits with 1 for a problem, and with 0 if\n"
          "there are only warnings.",
      .flags = {{"--credential", "FILE",
                 "Check this credential's dates, such as a node's (default: $ROTA_CREDENTIAL)",
                 into(options->credential, parseNonEmpty)},
                {"--kubeconfig", "FILE", "Ask this file's cluster whether it may run pods there",
                 into(options->kubeconfig, parseNonEmpty)},
                {"--namespace", "NS", "For those pods (default: the kubeconfig's)",
                 into(options->space, parseNonEmpty)},
                jsonFlag(*options),
                homeFlag(*options)},
      .examples = {"rota doctor", "rota doctor --kubeconfig ~/.kube/config",
                   "rota doctor --home /var/lib/rota-agent --credential /etc/rota/node.pem"},
      .run = [options, run] { return run(*options); }};
}

Command doctorCommand() { return doctorCommandWith(becomeDoctor); }

}  // namespace rota
