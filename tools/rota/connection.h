#pragma once

// What the commands that talk to a controller share.

#include "rpc/client.h"
#include "tools/common/command_line.h"

namespace rota {

struct CommonOptions {
  std::filesystem::path home;
  bool json = false;
};

Flag homeFlag(CommonOptions& options);
Flag jsonFlag(CommonOptions& options);
Flag taskFlag(std::optional<TaskId>& task, const std::string& help);

std::vector<std::string> stateNames();
JobId parseJobId(std::string_view text);
std::uint32_t parseCount32(std::string_view text);

/// For a command that asks and is done.
Client::Options briefly(const CommonOptions& options);

/// For a command that waits anyway, and so outlasts any outage of the controller.
Client::Options patiently(const CommonOptions& options);

/// For a call that is not worth waiting for.
Client::Options onlyIfThere(const CommonOptions& options);

/// Each prints the error and returns its exit code.
int reportRefusal(const Refusal& refusal);
int reportUnreachable(const Unreachable& error);

/// If the controller has a cluster that it cannot use.
void warnOfKubernetes(const ControllerStatus& status);

}  // namespace rota
