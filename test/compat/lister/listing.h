#pragma once

// All that stored data, an older program or a reader of JSON depends on in Rota's schemas.

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace rota::compat {

/// The text of schema files, by their path from the root of the source.
using SchemaFiles = std::map<std::string, std::string>;

/// Each type's members, with what must stay true of them. Types go by name alone, so a struct or an
/// enum may move to another file.
using Listing = std::map<std::string, std::map<std::string, std::string>>;

SchemaFiles schemasUnder(const std::filesystem::path& root);

/// Throws if they do not compile.
Listing listingOf(const SchemaFiles& files);

/// A line for each type, with a tab before each member.
std::string toText(const Listing& listing);
Listing readListing(const std::filesystem::path& file);

/// A sentence for each thing in `kept` that `today` lacks or has changed.
std::vector<std::string> breaksOf(const Listing& kept, const Listing& today);

}  // namespace rota::compat
