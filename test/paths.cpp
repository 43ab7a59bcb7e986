#include "test/paths.h"

namespace rota {

std::string sourceDir() { return ROTA_SOURCE_DIR; }
std::string buildDir() { return ROTA_BUILD_DIR; }

}  // namespace rota
