#pragma once

#include "tools/daemon/daemon.h"

namespace rota {

/// Makes the home directory if need be, and locks it until the result is closed or the process
/// ends. Throws ProgramError if another controller has it, or if it has lost its store.
kj::AutoCloseFd claimHome(const std::filesystem::path& home);

}  // namespace rota
