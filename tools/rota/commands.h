#pragma once

// Each command owns the options that its flags fill, through its `run`.

#include "tools/common/command_line.h"

namespace rota {

/// The whole program. If `only` names a subcommand, the others are left out: making all takes a
/// sixth of a short run.
Command rotaCommand(std::string_view only = "");

// controller_commands.cpp
Command upCommand();
Command downCommand();
Command statusCommand();

// backup_commands.cpp
Command backupCommand();
Command restoreCommand();

// cluster_commands.cpp
Command nodesCommand();
Command nodeCommand();
Command queuesCommand();
Command demandCommand();

// submit_commands.cpp
Command submitCommand();
Command runJobCommand();

// read_commands.cpp
Command listCommand();
Command showCommand();
Command whyCommand();
Command eventsCommand();
Command logsCommand();

// control_commands.cpp
Command waitCommand();
Command killCommand();
Command pauseCommand();
Command resumeCommand();
Command retryCommand();
Command approveCommand();
Command priorityCommand();
Command updateCommand();
Command scaleCommand();

// credential_commands.cpp
Command credentialCommand();

// exec_command.cpp
Command execCommand();

// ssh_command.cpp
Command sshCommand();

// forward_command.cpp
Command forwardCommand();

// endpoint_commands.cpp
Command endpointCommand();

// secret_commands.cpp
Command secretCommand();

// dashboard_command.cpp
Command dashboardCommand();

// top_command.cpp
Command topCommand();

// doctor_command.cpp
Command doctorCommand();

// insight_command.cpp
Command insightCommand();

}  // namespace rota
