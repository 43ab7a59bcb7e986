#pragma once

#include <optional>
#include <string_view>

namespace rota {

/// A quantity as Kubernetes writes it, times `scale`, rounded up. 500M is 500,000,000, unlike in a
/// job file. Nothing if it is none, or negative.
std::optional<double> parseKubernetesQuantity(std::string_view text, double scale = 1);

}  // namespace rota
