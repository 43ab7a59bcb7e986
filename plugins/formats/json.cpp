#include "plugins/formats/json.h"

#include <capnp/dynamic.h>

#include <nlohmann/json.hpp>

#include "core/codec.h"
#include "core/marks.h"
#include "core/wording.h"
#include "plugins/formats/schema_fields.h"

namespace rota {
namespace {

using Json = nlohmann::ordered_json;
using Struct = capnp::DynamicStruct::Reader;
using Value = capnp::DynamicValue::Reader;

Json fromStruct(Struct record, unsigned firstField = 0);
Json fromField(Struct record, SchemaField field);

// Whole numbers stay integers: 2, not 2.0.
Json inUnits(std::int64_t value, std::int64_t unit) {
  return value % unit == 0 ? Json(value / unit)
                           : Json(static_cast<double>(value) / static_cast<double>(unit));
}

Json fromEnum(capnp::DynamicEnum value) {
  const auto enumerants = value.getSchema().getEnumerants();
  const std::string name = value.getRaw() < enumerants.size()
                               ? enumerants[value.getRaw()].getProto().getName().cStr()
                               : "unknown";
  return hasMark(value.getSchema().getProto(), Mark::capitalized) ? capitalized(name) : name;
}

Json fromValue(const Value& value) {
  switch (value.getType()) {
    case capnp::DynamicValue::BOOL:
      return value.as<bool>();
    case capnp::DynamicValue::INT:
      return value.as<std::int64_t>();
    case capnp::DynamicValue::UINT:
      return value.as<std::uint64_t>();
    case capnp::DynamicValue::FLOAT:
      return value.as<double>();
    case capnp::DynamicValue::TEXT:
      return codec::toString(value.as<capnp::Text>());
    case capnp::DynamicValue::DATA:
      return codec::toString(value.as<capnp::Data>());
    case capnp::DynamicValue::ENUM:
      return fromEnum(value.as<capnp::DynamicEnum>());
    case capnp::DynamicValue::STRUCT:
      return fromStruct(value.as<capnp::DynamicStruct>());
    case capnp::DynamicValue::LIST: {
      Json items = Json::array();
      for (const Value& item : value.as<capnp::DynamicList>()) {
        items.push_back(fromValue(item));
      }
      return items;
    }
    default:
      return nullptr;
  }
}

// Json's own insertion searches all earlier keys, which is quadratic in a large environment.
void append(Json& object, std::string key, Json value) {
  object.get_ref<Json::object_t&>().emplace_back(std::move(key), std::move(value));
}

void appendMembers(Json& object, Json members) {
  for (auto& [key, value] : members.get_ref<Json::object_t&>()) {
    append(object, key, std::move(value));
  }
}

Json objectFromList(capnp::DynamicList::Reader list) {
  Json object = Json::object();
  const auto fields = list.getSchema().getStructElementType().getFields();
  for (const Value& item : list) {
    const auto entry = item.as<capnp::DynamicStruct>();
    append(object, codec::toString(entry.get(fields[0]).as<capnp::Text>()),
           fields.size() == 2 ? fromField(entry, fields[1]) : fromStruct(entry, 1));
  }
  return object;
}

Json fromField(Struct record, SchemaField field) {
  const auto proto = field.getProto();
  if (mayBeAbsent(field) && !record.has(field, capnp::HasMode::NON_DEFAULT)) {
    return nullptr;
  }
  const Value value = record.get(field);
  if (hasMark(proto, Mark::thousandths)) {
    return inUnits(value.as<std::int64_t>(), kWhole);
  }
  if (hasMark(proto, Mark::duration)) {
    return inUnits(value.as<std::int64_t>(), kSecond);
  }
  if (hasMark(proto, Mark::time)) {
    return formatRfc3339(value.as<std::int64_t>());
  }
  return hasMark(proto, Mark::object) ? objectFromList(value.as<capnp::DynamicList>())
                                      : fromValue(value);
}

void appendUnion(Json& object, Struct record) {
  for (const SchemaField field : record.getSchema().getUnionFields()) {
    if (record.has(field)) {
      append(object, "type", capitalized(fieldName(field)));
      appendMembers(object, fromField(record, field));
      return;
    }
  }
  append(object, "type", "Unknown");
}

Json fromStruct(Struct record, unsigned firstField) {
  Json object = Json::object();
  const auto fields = record.getSchema().getNonUnionFields();
  object.get_ref<Json::object_t&>().reserve(fields.size());
  for (unsigned i = firstField; i < fields.size(); ++i) {
    Json value = fromField(record, fields[i]);
    if (!hasMark(fields[i].getProto(), Mark::flatten)) {
      append(object, fieldName(fields[i]), std::move(value));
    } else if (value.is_object()) {
      appendMembers(object, std::move(value));
    }
  }
  if (record.getSchema().getUnionFields().size() > 0) {
    appendUnion(object, record);
  }
  return object;
}

Json fromPacked(SchemaGetter schema, std::string_view record) {
  Json json;
  codec::unpack(record, [&](capnp::MessageReader& message) {
    json = fromStruct(message.getRoot<capnp::DynamicStruct>(schema()));
  });
  return json;
}

std::string dump(const Json& json, JsonLayout layout) {
  return json.dump(layout == JsonLayout::indented ? 2 : -1, ' ', false,
                   Json::error_handler_t::replace);
}

}  // namespace

std::string packedToJson(SchemaGetter schema, std::string_view record, JsonLayout layout) {
  return dump(fromPacked(schema, record), layout);
}

std::string packedToJson(SchemaGetter schema, const std::vector<std::string>& records,
                         JsonLayout layout) {
  Json items = Json::array();
  for (const std::string& record : records) {
    items.push_back(fromPacked(schema, record));
  }
  return dump(items, layout);
}

std::string jsonString(std::string_view text) { return dump(text, JsonLayout::oneLine); }

// The parser takes a NUL for the end, whatever follows.
bool isJson(std::string_view text) {
  return text.find('\0') == std::string_view::npos && Json::accept(text);
}

}  // namespace rota
