#pragma once

#include "core/schema/storage.h"

namespace rota {

/// Reads KEY=VALUE lines, or a section of an rclone.conf: the only one, or else the one named
/// `section`. If `insist`, it must have that name. Throws std::invalid_argument, whose message
/// holds no value.
std::vector<Setting> parseSecretSettings(std::string_view text, const std::string& section,
                                         bool insist);

}  // namespace rota
