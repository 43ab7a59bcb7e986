#pragma once

// What the parts of rota-pod share. All throw on failure.

#include <functional>

#include "core/schema/launch.h"
#include "plugins/kubernetes/tools/layout.h"
#include "plugins/local/common/posix.h"

namespace rota::kube {

using local::Fd;
using local::Path;

/// As the controller left it. Empty in a pod that began without the tools.
const Launch& launchOfPod();

inline Path runFile(const char* name) { return Path(kRunFolder) / name; }
inline Path toolNamed(const char* name) { return Path(kToolsFolder) / "bin" / name; }

/// Exists once `stageIn` is done.
inline Path stagedFile() { return runFile("staged"); }

/// The files of accessFiles(), in the run folder.
void writeAccessFiles(const PodAccess& access);

/// Puts the pod's scripts first on the PATH, and names the owner's home where nothing has.
void completeEnvironment();

/// Adds a line to the termination message. It never throws.
void leaveReport(const char* mark, const std::string& text);

/// Runs `work` in a process that is nobody's child, has no streams, and blocks every signal.
void detach(const std::function<void()>& work);

void blockAllSignals();

}  // namespace rota::kube
