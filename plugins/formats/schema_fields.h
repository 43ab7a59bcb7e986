#pragma once

// What the JSON writer and the record reader both ask of a schema.

#include <capnp/schema.h>

#include <string>

namespace rota {

using SchemaField = capnp::StructSchema::Field;

inline std::string fieldName(SchemaField field) { return field.getProto().getName().cStr(); }

}  // namespace rota
