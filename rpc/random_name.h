#pragma once

#include <string>

namespace rota {

/// 128 random bits, as 32 hex digits.
std::string randomName();

}  // namespace rota
