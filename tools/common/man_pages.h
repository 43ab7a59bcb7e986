#pragma once

#include "tools/common/command_line.h"

namespace rota {

/// Writes what --help says as a page of section 1 for the program, and one for each command, such
/// as rota-node-drain.1. Throws if it cannot.
void writeManPages(const Command& program, const std::filesystem::path& directory);

}  // namespace rota
