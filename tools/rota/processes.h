#pragma once

// Starting the programs that lie beside `rota`.

#include "tools/common/program.h"

namespace rota {

/// Replaces this process. Throws if it cannot.
[[noreturn]] void becomeSibling(const std::string& name, const Arguments& arguments);

/// Starts rotad on `home`, detached from this session and with its output in rotad.log there,
/// unless a controller has that home already. Returns once one answers: true if it is a new one.
bool ensureController(const std::filesystem::path& home, const Arguments& flags);

}  // namespace rota
