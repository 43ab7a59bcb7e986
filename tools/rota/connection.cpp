#include "tools/rota/connection.h"

#include <unistd.h>

#include <limits>

#include "plugins/formats/quantity.h"
#include "plugins/formats/text.h"

namespace rota {

Flag homeFlag(CommonOptions& options) {
  return {"--home", "DIR", "The controller's directory (default: $ROTA_HOME)",
          into(options.home, parseNonEmpty)};
}

Flag jsonFlag(CommonOptions& options) { return {"--json", "", "Print JSON", into(options.json)}; }

Flag taskFlag(std::optional<TaskId>& task, const std::string& help) {
  return {"--task", "N", help, into(task, parseCount32)};
}

std::vector<std::string> stateNames() {
  std::vector<std::string> names;
  names.reserve(kAllJobStates.size());
  for (const JobState state : kAllJobStates) {
    names.emplace_back(nameOf(state));
  }
  return names;
}

JobId parseJobId(std::string_view text) {
  const bool digits = !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
  const JobId id = digits ? parseCount(text) : 0;
  if (id == 0) {
    throw std::invalid_argument(inQuotes(text) + " is not a job id; `rota list --all` shows them");
  }
  return id;
}

std::uint32_t parseCount32(std::string_view text) {
  // The largest value means "none" in requests.
  return parseCountUpTo(text, std::numeric_limits<std::uint32_t>::max() - 1);
}

Client::Options briefly(const CommonOptions& options) {
  // Elsewhere than on a terminal, stderr may be a job's own, which must stay as it was written.
  const auto tell = [](bool connected) {
    if (isatty(STDERR_FILENO) == 1) {
      printNote(connected ? "the controller is back" : "the controller has gone; waiting for it");
    }
  };
  Client::Options client =
      options.home.empty() ? Client::defaultOptions() : Client::Options{.home = options.home};
  client.onConnection = tell;
  return client;
}

Client::Options patiently(const CommonOptions& options) {
  Client::Options client = briefly(options);
  client.patience = std::chrono::years(1);
  return client;
}

Client::Options onlyIfThere(const CommonOptions& options) {
  Client::Options client = briefly(options);
  client.patience = {};
  client.onConnection = {};
  return client;
}

int reportRefusal(const Refusal& refusal) {
  printError(refusal.message, refusal.hint);
  return refusal.kind == RefusalKind::invalid ? kExitUsage : kExitFailed;
}

int reportUnreachable(const Unreachable& error) {
  const char* hint = "Start one with `rota up`, or set ROTA_HOME to the home of one that runs.";
  if (error.sent) {
    hint =
        "The request may have taken effect. Once the controller is back, check with "
        "`rota list --all`.";
  } else if (error.remote) {
    hint = "ROTA_ADDRESS must be where rotad listens; `rota status` on its machine shows that.";
  }
  printError(error.what(), hint);
  return kExitNoController;
}

void warnOfKubernetes(const ControllerStatus& status) {
  if (!status.kubernetesProblem.empty()) {
    printWarning("the controller cannot use " + status.kubernetes + ": " + status.kubernetesProblem,
                 "It goes on trying, and jobs with an image wait.");
  }
}

}  // namespace rota
