#pragma once

namespace rota::kube {

/// Starts the endpoints and the time warning beside an image's own entrypoint.
void startBesideCommand();

/// Does the same around a command, with the copies. Becomes the command unless there is a
/// `stageOut`, and else returns its code. A failure is in the termination message.
int runCommand(char** command);

}  // namespace rota::kube
