#pragma once

#include <optional>
#include <string_view>

namespace rota {

/// A quantity as Kubernetes writes it, times `scale`, rounded up. 500M is 500,000,000, unlike in a
/// job file. Nothing if it is none, or negative.
std::optional<double> parseKubernetesQuantity(std::string_view text, double scale = 1);

/// Whether it is a resource of Kubernetes that Rota does not count.
inline bool isUnbooked(std::string_view resource) {
  return resource == "ephemeral-storage" || resource.starts_with("hugepages-");
}

}  // namespace rota
