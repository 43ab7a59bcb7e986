#pragma once

// Fills a record from a document of the same shape, driven by its schema: a new field there is a
// new field of the job file or the config file.

#include "plugins/formats/document.h"
#include "plugins/formats/json.h"

namespace rota {

/// The names that a document may use, from the field numbered `first`.
std::vector<std::string> fieldsOf(SchemaGetter schema, unsigned first = 0);

std::string readPacked(SchemaGetter schema, const Item& item, const FieldPath& path);

/// Checks names and the form of values, and leaves the rest to resolve(). `path` is where the item
/// stands in its document. Throws DocumentError.
template <typename Record>
Record readRecord(const Item& item, const FieldPath& path = {}) {
  return Record::unpack(readPacked(&Record::schema, item, path));
}

/// Throws unless the item is a mapping of only these fields, or a null.
void expectFields(const Item& item, const FieldPath& path, const std::vector<std::string>& known);

[[noreturn]] void refuseUnknownField(const Entry& entry, FieldPath parent,
                                     const std::vector<std::string>& known);

}  // namespace rota
