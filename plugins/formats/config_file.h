#pragma once

// Turns rotad's config file into a resolved Config. docs/queues.md describes the file.

#include <filesystem>

#include "core/schema/config.h"
#include "plugins/formats/document.h"

namespace rota {

/// Both throw FileError.
Config readConfigFile(const std::filesystem::path& path);
Config readConfig(const std::string& fileName, std::string_view text);

}  // namespace rota
