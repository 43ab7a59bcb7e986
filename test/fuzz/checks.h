#pragma once

// Each check returns whether its input is accepted. It catches only the error that its parser
// documents, so whatever it throws is a fault.

#include <optional>

#include "core/wording.h"
#include "plugins/formats/document.h"
#include "test/fuzz/targets.h"

namespace rota::fuzz {

bool checkJobFile(std::string_view input);
bool checkManifest(std::string_view input);
bool checkConfig(std::string_view input);
bool checkQuantity(std::string_view input);
bool checkDuration(std::string_view input);
bool checkTrace(std::string_view input);
bool checkExport(std::string_view input);

/// With the positions, and the header's count, that its lines imply.
std::string renumberedExport(std::string_view input);

/// Throws Finding.
void require(bool holds, std::string_view promise, std::string_view evidence = "");

/// The message must name the file, then a line that `input` has or none, and then say something.
void requirePlaced(std::string_view message, std::string_view fileName, std::string_view input);

/// Nothing if `read` refuses the file, as it should.
template <typename Read>
auto readOrRefused(std::string_view fileName, std::string_view input, Read read)
    -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const FileError& error) {
    requirePlaced(error.what(), fileName, input);
    return std::nullopt;
  }
}

}  // namespace rota::fuzz
