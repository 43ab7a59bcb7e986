#pragma once

#include <string>

namespace rota {

std::string version();

}  // namespace rota
