// Reads what json.cpp writes.

#include <capnp/dynamic.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/codec.h"
#include "plugins/formats/json.h"
#include "plugins/formats/schema_fields.h"
#include "plugins/formats/text.h"

namespace rota {
namespace {

using Parsed = nlohmann::ordered_json;

// Rota logs nothing larger, and a replay adds these up without looking for overflow.
constexpr long double kLargestScaled = 0x1p53;
constexpr long double kLargestSigned = 0x1p60;

/// The members of an object that no field has taken yet.
class Members {
 public:
  explicit Members(const Parsed& object) {
    for (const auto& [key, value] : object.get_ref<const Parsed::object_t&>()) {
      left_.emplace_back(&key, &value);
    }
  }

  const Parsed* take(std::string_view name) {
    const auto found =
        std::ranges::find_if(left_, [name](const auto& member) { return *member.first == name; });
    if (found == left_.end()) {
      return nullptr;
    }
    const Parsed* value = found->second;
    left_.erase(found);
    return value;
  }

  auto takeAll() { return std::exchange(left_, {}); }

 private:
  std::vector<std::pair<const std::string*, const Parsed*>> left_;
};

void fillStruct(capnp::DynamicStruct::Builder record, const Parsed& object, unsigned first = 0);
void fillField(capnp::DynamicStruct::Builder record, SchemaField field, const Parsed& value);

void expectJson(bool holds, const char* what, const Parsed& value) {
  if (!holds) {
    throw std::invalid_argument(concat(shortened(value.dump()), " is not ", what));
  }
}

const std::string& textIn(const Parsed& value) {
  expectJson(value.is_string(), "text", value);
  return value.get_ref<const std::string&>();
}

std::int64_t scaledBy(std::int64_t unit, const Parsed& value) {
  expectJson(value.is_number(), "a number", value);
  const long double scaled = value.get<long double>() * static_cast<long double>(unit);
  expectJson(std::abs(scaled) <= kLargestScaled, "in range", value);
  return std::llround(scaled);
}

Micros timeIn(const Parsed& value) {
  const auto time = parseTimestamp(textIn(value));
  expectJson(time.has_value(), "an RFC 3339 time", value);
  return std::chrono::floor<std::chrono::microseconds>(*time).count();
}

capnp::DynamicValue::Reader scalarIn(const Parsed& value, capnp::Type type) {
  if (type.isText()) {
    return codec::asText(textIn(value));
  }
  if (type.isData()) {
    return codec::asData(textIn(value));
  }
  if (type.isBool()) {
    expectJson(value.is_boolean(), "true or false", value);
    return value.get<bool>();
  }
  if (type.isEnum()) {
    const std::string name = capitalized(textIn(value));
    for (const auto enumerant : type.asEnum().getEnumerants()) {
      if (capitalized(enumerant.getProto().getName().cStr()) == name) {
        return capnp::DynamicEnum(enumerant);
      }
    }
    expectJson(false, "a value that this version knows", value);
  }
  if (type.isFloat64()) {
    expectJson(value.is_number(), "a number", value);
    return value.get<double>();
  }
  expectJson(value.is_number_integer(), "a whole number", value);
  expectJson(!type.isInt64() || std::abs(value.get<long double>()) <= kLargestSigned, "in range",
             value);
  return value.is_number_unsigned() ? capnp::DynamicValue::Reader(value.get<std::uint64_t>())
                                    : capnp::DynamicValue::Reader(value.get<std::int64_t>());
}

void fillKeyedList(capnp::DynamicStruct::Builder record, SchemaField field, Members& members) {
  const auto entries = members.takeAll();
  auto list = record.init(field, entries.size()).as<capnp::DynamicList>();
  const auto fields = list.getSchema().getStructElementType().getFields();
  for (unsigned i = 0; i < entries.size(); ++i) {
    const auto [key, value] = entries[i];
    auto entry = list[i].as<capnp::DynamicStruct>();
    entry.set(fields[0], codec::asText(*key));
    if (fields.size() == 2) {
      fillField(entry, fields[1], *value);
    } else {
      fillStruct(entry, *value, 1);
    }
  }
}

void fillList(capnp::DynamicStruct::Builder record, SchemaField field, const Parsed& items) {
  if (hasMark(field.getProto(), Mark::object)) {
    expectJson(items.is_object(), "an object", items);
    Members members(items);
    fillKeyedList(record, field, members);
    return;
  }
  expectJson(items.is_array(), "a list", items);
  auto list = record.init(field, items.size()).as<capnp::DynamicList>();
  const capnp::Type type = list.getSchema().getElementType();
  for (unsigned i = 0; i < items.size(); ++i) {
    if (type.isStruct()) {
      fillStruct(list[i].as<capnp::DynamicStruct>(), items[i]);
    } else {
      list.set(i, scalarIn(items[i], type));
    }
  }
}

void fillField(capnp::DynamicStruct::Builder record, SchemaField field, const Parsed& value) try {
  const auto proto = field.getProto();
  if (value.is_null() && mayBeAbsent(field)) {
    return;
  }
  if (field.getType().isStruct()) {
    fillStruct(record.init(field).as<capnp::DynamicStruct>(), value);
  } else if (field.getType().isList()) {
    fillList(record, field, value);
  } else if (hasMark(proto, Mark::thousandths)) {
    record.set(field, scaledBy(kWhole, value));
  } else if (hasMark(proto, Mark::duration)) {
    record.set(field, scaledBy(kSecond, value));
  } else if (hasMark(proto, Mark::time)) {
    record.set(field, timeIn(value));
  } else {
    record.set(field, scalarIn(value, field.getType()));
  }
} catch (const std::invalid_argument& error) {
  throw std::invalid_argument(concat(fieldName(field), ": ", error.what()));
} catch (const kj::Exception&) {
  throw std::invalid_argument(concat(fieldName(field), ": ", value.dump(), " is not in range"));
}

SchemaField memberOfUnion(capnp::StructSchema schema, const Parsed* type) {
  if (type == nullptr) {
    throw std::invalid_argument("it has no type");
  }
  for (const SchemaField field : schema.getUnionFields()) {
    if (capitalized(fieldName(field)) == textIn(*type)) {
      return field;
    }
  }
  throw std::invalid_argument(concat("this version knows no type ", inQuotes(textIn(*type))));
}

void takeFields(capnp::DynamicStruct::Builder record, Members& members, unsigned first) {
  const capnp::StructSchema schema = record.getSchema();
  const auto fields = schema.getNonUnionFields();
  std::optional<SchemaField> takesTheRest;
  for (unsigned i = first; i < fields.size(); ++i) {
    const SchemaField field = fields[i];
    if (!hasMark(field.getProto(), Mark::flatten)) {
      if (const Parsed* value = members.take(field.getProto().getName().cStr())) {
        fillField(record, field, *value);
      }
    } else if (field.getType().isStruct()) {
      takeFields(record.init(field).as<capnp::DynamicStruct>(), members, 0);
    } else {
      takesTheRest = field;
    }
  }
  if (schema.getUnionFields().size() > 0) {
    const SchemaField member = memberOfUnion(schema, members.take("type"));
    takeFields(record.init(member).as<capnp::DynamicStruct>(), members, 0);
  }
  if (takesTheRest) {
    fillKeyedList(record, *takesTheRest, members);
  }
}

void fillStruct(capnp::DynamicStruct::Builder record, const Parsed& object, unsigned first) {
  expectJson(object.is_object(), "an object", object);
  Members members(object);
  takeFields(record, members, first);
  if (const auto unknown = members.takeAll(); !unknown.empty()) {
    throw std::invalid_argument("this version knows no field " + inQuotes(*unknown.front().first));
  }
}

}  // namespace

std::string packedFromJson(SchemaGetter schema, std::string_view json) {
  constexpr int kDeepest = 64;
  const Parsed object = Parsed::parse(
      json,
      [](int depth, Parsed::parse_event_t /*event*/, Parsed& /*value*/) {
        if (depth > kDeepest) {
          throw std::invalid_argument("it is nested too deeply");
        }
        return true;
      },
      false);
  // The parser takes a NUL for the end, whatever follows.
  if (object.is_discarded() || json.find('\0') != std::string_view::npos) {
    throw std::invalid_argument("it is not JSON");
  }
  return codec::pack([&](capnp::MessageBuilder& message) {
    fillStruct(message.initRoot<capnp::DynamicStruct>(schema()), object);
  });
}

}  // namespace rota
