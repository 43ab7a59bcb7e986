#pragma once

// Small operations on text, for readers and their messages.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/wording.h"

namespace rota {

/// Without ASCII white space at either end.
std::string_view trimmed(std::string_view text);

/// ASCII letters only.
std::string lowered(std::string_view text);

/// Always at least one part.
std::vector<std::string_view> split(std::string_view text, char separator);

bool isAmong(std::string_view name, const std::vector<std::string>& names);

/// Cut, between characters, to a length that suits a message.
std::string shortened(std::string_view text);
std::string inQuotes(std::string_view text);

/// The known name that `name` is most likely a slip for, if any is at most `mostEdits` away. Case,
/// dashes and underscores count for nothing, and swapping two neighbours is one edit.
std::optional<std::string> nearestName(std::string_view name, const std::vector<std::string>& known,
                                       std::size_t mostEdits = 2);

}  // namespace rota
