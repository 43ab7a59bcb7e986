#pragma once

// JSON for any generated record, driven by its schema and the marks in annotations.capnp.
// Bytes that are not UTF-8 become U+FFFD. No result ends in a newline.

#include "core/record.h"
#include "plugins/formats/timestamps.h"

namespace rota {

enum class JsonLayout : std::uint8_t { oneLine, indented };

using SchemaGetter = capnp::StructSchema (*)();

std::string packedToJson(SchemaGetter schema, std::string_view record, JsonLayout layout);
std::string packedToJson(SchemaGetter schema, const std::vector<std::string>& records,
                         JsonLayout layout);

template <typename Record>
std::string toJson(const Record& record, JsonLayout layout = JsonLayout::oneLine) {
  return packedToJson(&Record::schema, record.pack(), layout);
}

template <typename Record>
std::string toJson(const std::vector<Record>& records, JsonLayout layout = JsonLayout::oneLine) {
  std::vector<std::string> packed;
  packed.reserve(records.size());
  for (const Record& record : records) {
    packed.push_back(record.pack());
  }
  return packedToJson(&Record::schema, packed, layout);
}

std::string jsonString(std::string_view text);
bool isJson(std::string_view text);

/// The inverse of toJson(). A field that is left out has its default. Throws std::invalid_argument,
/// which names the field.
std::string packedFromJson(SchemaGetter schema, std::string_view json);

template <typename Record>
Record fromJson(std::string_view json) {
  return Record::unpack(packedFromJson(&Record::schema, json));
}

}  // namespace rota
