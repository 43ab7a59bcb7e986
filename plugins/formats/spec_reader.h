#pragma once

// Fills a JobSpec from a document of the same shape, driven by spec.capnp: a new field there is a
// new field of the job file.

#include "core/schema/spec.h"
#include "plugins/formats/document.h"

namespace rota {

std::vector<std::string> jobFields();
std::vector<std::string> roleFields();

/// Checks names and the form of values, and leaves the rest to resolve(). Throws DocumentError.
JobSpec readSpec(const Item& document);

[[noreturn]] void refuseUnknownField(const Entry& entry, FieldPath parent,
                                     const std::vector<std::string>& known);

}  // namespace rota
