#pragma once

#include "core/record.h"
#include "tools/daemon/daemon.h"

namespace rota {

/// Makes the home directory if need be, and locks it until the result is closed or the process
/// ends. Throws ProgramError if another controller has it, or if it has lost its store.
kj::AutoCloseFd claimHome(const std::filesystem::path& home);

/// Puts the store of a backup in place of the home's. Returns the exit code.
int restoreHome(const std::filesystem::path& home, const std::filesystem::path& backup,
                JobId lastJob);

}  // namespace rota
