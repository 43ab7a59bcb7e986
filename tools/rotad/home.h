#pragma once

#include <kj/io.h>

#include <filesystem>

namespace rota {

inline std::filesystem::path nodeDirectoryOf(const std::filesystem::path& home) {
  return home / "node";
}

/// Makes the home directory if need be, and locks it until the result is closed or the process
/// ends. Throws ProgramError if another controller has it, or if it has lost its store.
kj::AutoCloseFd claimHome(const std::filesystem::path& home);

}  // namespace rota
