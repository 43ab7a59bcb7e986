#pragma once

#include <map>
#include <string>
#include <string_view>

namespace rota {

/// Replaces $(NAME) as Kubernetes does: an unknown name stays, and $$ becomes $.
std::string expandReferences(std::string_view text,
                             const std::map<std::string, std::string>& known);

}  // namespace rota
