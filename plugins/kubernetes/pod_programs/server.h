#pragma once

// The process that keeps a pod's endpoints open, and the controller's way to it. The server lives
// in the main container, and needs no controller.

namespace rota::kube {

/// With this process's environment and directory, which logins inherit. Safe to repeat.
void startServer();

/// Is the server. Returns only if there is one already.
void runServer();

/// Passes PodAccess records from stdin to the server, and its reports to stdout, until either ends.
void runLink();

}  // namespace rota::kube
