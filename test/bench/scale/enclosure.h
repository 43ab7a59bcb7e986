#pragma once

#include <filesystem>
#include <functional>

namespace rota::bench {

/// Runs `work` in a child process, with a new folder under `parent`, and returns its exit code.
///
/// However it ends, also at SIGINT or SIGTERM, its process group is killed, what has left that
/// group is waited for, and the folder is removed. Call it before there is a second thread.
int runEnclosed(const std::filesystem::path& parent,
                const std::function<void(const std::filesystem::path&)>& work);

/// Prints the error and ends the work, with no destructor run.
[[noreturn]] void abandon(const std::string& error);

}  // namespace rota::bench
