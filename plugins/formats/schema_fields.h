#pragma once

// What the JSON writer and the readers ask of a schema.

#include <capnp/schema.h>

#include <cctype>
#include <string>

#include "core/marks.h"

namespace rota {

using SchemaField = capnp::StructSchema::Field;

inline std::string fieldName(SchemaField field) { return field.getProto().getName().cStr(); }

inline bool mayBeAbsent(SchemaField field) {
  return hasMark(field.getProto(), Mark::optional) || hasMark(field.getProto(), Mark::shared);
}

inline std::string capitalized(std::string name) {
  name[0] = static_cast<char>(std::toupper(name[0]));
  return name;
}

}  // namespace rota
