#include "core/version.h"

namespace rota {

std::string version() { return ROTA_VERSION; }

}  // namespace rota
