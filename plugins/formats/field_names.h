#pragma once

// What the writer of an unknown field may have meant.

#include <optional>
#include <string>
#include <vector>

namespace rota {

std::optional<std::string> fieldMeantBy(const std::string& name,
                                        const std::vector<std::string>& known);

/// Stricter, since any other name is a custom resource: `gpus` is a slip, and `tpu` is not.
std::optional<std::string> resourceMeantBy(const std::string& name);

}  // namespace rota
