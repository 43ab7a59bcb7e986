#pragma once

// They are compiled in one file, so that the compiler's cache serves every clone for the others.

#include <string>

namespace rota {

std::string sourceDir();
std::string buildDir();
inline std::string binDir() { return buildDir() + "/bin"; }

}  // namespace rota
