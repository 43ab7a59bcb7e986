#pragma once

// What rotad and rota-agent share.

#include <kj/io.h>

#include <filesystem>

namespace rota {

inline constexpr const char* kControllerLockName = "rotad.lock";
inline constexpr const char* kAgentLockName = "rota-agent.lock";

/// Sets up logging and signals, and has an exception that escapes call die().
void becomeDaemon(const std::string& name);

/// Stopping is safe at any point: pods go on, and the next start recovers.
[[noreturn]] void die(const std::string& cause);

inline std::filesystem::path nodeDirectoryOf(const std::filesystem::path& home) {
  return home / "node";
}

/// Makes the directory if need be. Throws ProgramError unless it is this account's alone. `daemon`
/// is "controller" or "agent".
void makeHome(const std::filesystem::path& home, const std::string& daemon);

/// Lets others reach the socket and their own pods' files, and list nothing.
void openHomeToPods(const std::filesystem::path& home);

/// Held until the result is closed or the process ends. Null if another process holds it.
kj::AutoCloseFd lockFile(const std::filesystem::path& path);

}  // namespace rota
