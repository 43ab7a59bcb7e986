#include "plugins/formats/record_reader.h"

#include <capnp/dynamic.h>

#include <algorithm>
#include <cctype>
#include <limits>

#include "core/codec.h"
#include "core/marks.h"
#include "core/schema/spec.codec.h"
#include "plugins/formats/field_names.h"
#include "plugins/formats/quantity.h"
#include "plugins/formats/text.h"

namespace rota {
namespace {

using Kind = Item::Kind;
using Field = capnp::StructSchema::Field;
using Builder = capnp::DynamicStruct::Builder;
using Value = capnp::DynamicValue::Reader;

std::string nameOf(Field field) { return field.getProto().getName().cStr(); }

// The list that takes every name that is not a field: custom resources.
bool takesOtherNames(Field field) {
  return hasMark(field.getProto(), Mark::flatten) && hasMark(field.getProto(), Mark::object);
}

// An element of an `object` list gets its first field from its key, and begins at the second.
std::vector<std::string> namesOf(capnp::StructSchema schema, unsigned first) {
  std::vector<std::string> names;
  for (const Field field : schema.getFields()) {
    if (field.getIndex() >= first && !takesOtherNames(field)) {
      names.push_back(nameOf(field));
    }
  }
  return names;
}

std::string describe(const Item& item) {
  switch (item.kind) {
    case Kind::list:
      return "a list";
    case Kind::mapping:
      return "a mapping";
    default:
      return item.text.empty() ? "nothing" : inQuotes(item.text);
  }
}

std::int64_t parseMemory(const std::string& text) {
  constexpr std::int64_t kLeast = 1 << 20;
  const std::int64_t bytes = parseBytes(text);
  if (bytes > 0 && bytes < kLeast) {
    throw std::invalid_argument(
        inQuotes(text) + " is less than 1Mi, in which nothing runs; give a unit, as in 16Gi");
  }
  return bytes;
}

// SIGTERM and term are TERM.
std::string signalName(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
  return text.starts_with("SIG") ? text.substr(3) : text;
}

capnp::DynamicEnum parseChoice(const std::string& text, capnp::EnumSchema schema) {
  std::vector<std::string> names;
  for (const auto choice : schema.getEnumerants()) {
    names.emplace_back(choice.getProto().getName().cStr());
    if (lowered(names.back()) == lowered(trimmed(text))) {
      return choice;
    }
  }
  throw std::invalid_argument(inQuotes(text) + " is not one of " + joined(names, ", "));
}

std::string mappingOf(const std::vector<std::string>& fields) {
  return "a mapping of fields (" + joined(fields, ", ") + ")";
}

class RecordReader {
 public:
  explicit RecordReader(FieldPath path) : path_(std::move(path)) {}

  void expectMapping(const Item& item, const std::string& expected) const {
    if (item.kind != Kind::mapping && item.kind != Kind::null) {
      refuse(item, expected);
    }
  }

  void readStruct(const Item& item, Builder out, unsigned firstField = 0) {
    const std::vector<std::string> known = namesOf(out.getSchema(), firstField);
    expectMapping(item, mappingOf(known));
    std::vector<Entry> others;
    for (const Entry& entry : item.entries) {
      if (!isAmong(entry.key, known)) {
        others.push_back(entry);
      } else if (entry.value->kind != Kind::null) {
        path_.push_back(entry.key);
        readField(*entry.value, out, out.getSchema().getFieldByName(entry.key));
        path_.pop_back();
      }
    }
    for (const Field field : out.getSchema().getFields()) {
      if (takesOtherNames(field)) {
        refuseSlips(others);
        readObject(others, out, field);
        return;
      }
    }
    if (!others.empty()) {
      refuseUnknownField(others[0], path_, known);
    }
  }

 private:
  [[noreturn]] void refuse(const Item& item, const std::string& expected,
                           const std::string& hint = "") const {
    throw DocumentError(item.origin, path_, "expected " + expected + ", found " + describe(item),
                        hint);
  }

  void refuseSlips(const std::vector<Entry>& customResources) {
    for (const Entry& entry : customResources) {
      if (const auto meant = resourceMeantBy(entry.key)) {
        path_.push_back(entry.key);
        throw DocumentError(entry.origin, path_,
                            "unknown field; did you mean " + inQuotes(*meant) + "?",
                            "A custom resource needs a name that is less like it.");
      }
    }
  }

  void readField(const Item& item, Builder out, Field field) {
    try {
      if (!readShortForm(item, out, field)) {
        readPlainForm(item, out, field);
      }
    } catch (const std::invalid_argument& error) {
      throw DocumentError(item.origin, path_, error.what());
    }
  }

  // The fields that people do not write the way they are stored.
  bool readShortForm(const Item& item, Builder out, Field field) {
    const std::string name = nameOf(field);
    if (name == "memory") {
      out.set(field, parseMemory(textOf(item)));
    } else if (name == "signal") {
      out.set(field, codec::asText(signalName(textOf(item))));
    } else if (name == "array" && item.kind != Kind::mapping) {
      encode(parseArray(commaSeparated(item)), out.init(field).as<wire::ArraySpec>());
    } else if ((name == "command" || name == "onEnd") && item.kind == Kind::scalar) {
      readList(*listItem({"/bin/sh", "-c", item.text}, item.origin), out, field);
    } else if (item.kind == Kind::scalar && field.getType().isList() &&
               !field.getType().asList().getElementType().isStruct()) {
      std::vector<std::string> parts;
      for (const std::string_view part : split(item.text, ',')) {
        parts.emplace_back(trimmed(part));
      }
      readList(*listItem(parts, item.origin), out, field);
    } else {
      return false;
    }
    return true;
  }

  void readPlainForm(const Item& item, Builder out, Field field) {
    const auto proto = field.getProto();
    if (hasMark(proto, Mark::object)) {
      expectMapping(item, "a mapping (NAME: VALUE)");
      readObject(item.entries, out, field);
    } else if (field.getType().isList()) {
      readList(item, out, field);
    } else if (field.getType().isStruct()) {
      readStruct(item, out.init(field).as<capnp::DynamicStruct>());
    } else if (hasMark(proto, Mark::duration)) {
      out.set(field, parseDuration(textOf(item)));
    } else if (hasMark(proto, Mark::thousandths)) {
      out.set(field, parseThousandths(textOf(item)));
    } else {
      out.set(field, scalarOf(item, field.getType()));
    }
    // An optional number that equals its default is stored as absent.
    if (hasMark(proto, Mark::optional) && !out.has(field, capnp::HasMode::NON_DEFAULT)) {
      throw DocumentError(item.origin, path_, "cannot be " + describe(item),
                          "Leave it out to have none.");
    }
  }

  void readList(const Item& item, Builder out, Field field) {
    const capnp::Type type = field.getType().asList().getElementType();
    if (item.kind != Kind::list) {
      refuse(item, "a list", type.isStruct() ? "Begin each item with a dash." : kColonHint);
    }
    auto list = out.init(field, item.items.size()).as<capnp::DynamicList>();
    for (unsigned i = 0; i < list.size(); ++i) {
      const Item& element = *item.items[i];
      try {
        if (type.isStruct()) {
          readStruct(element, list[i].as<capnp::DynamicStruct>());
        } else {
          list.set(i, scalarOf(element, type));
        }
      } catch (const std::invalid_argument& error) {
        throw DocumentError(element.origin, path_, error.what());
      }
    }
  }

  void readObject(const std::vector<Entry>& entries, Builder out, Field field) {
    auto list = out.init(field, entries.size()).as<capnp::DynamicList>();
    const auto fields = list.getSchema().getStructElementType().getFields();
    for (unsigned i = 0; i < list.size(); ++i) {
      auto element = list[i].as<capnp::DynamicStruct>();
      element.set(fields[0], codec::asText(entries[i].key));
      path_.push_back(entries[i].key);
      const Item& value = *entries[i].value;
      if (fields.size() > 2) {
        readStruct(value, element, 1);
      } else if (value.kind == Kind::null && value.text.empty()) {
        // yaml-cpp places a missing value at the next key.
        throw DocumentError(entries[i].origin, path_, "has no value", kEmptyHint);
      } else {
        readField(value, element, fields[1]);
      }
      path_.pop_back();
    }
  }

  // In a list or an environment, `null` and `~` are words like any other.
  const std::string& textOf(const Item& item) const {
    if (item.kind != Kind::scalar && item.text.empty()) {
      refuse(item, "a single value", item.kind == Kind::null ? kEmptyHint : kColonHint);
    }
    return item.text;
  }

  std::string commaSeparated(const Item& item) const {
    if (item.kind != Kind::list) {
      return textOf(item);
    }
    std::vector<std::string> parts;
    parts.reserve(item.items.size());
    for (const ItemPtr& part : item.items) {
      parts.push_back(textOf(*part));
    }
    return joined(parts, ",");
  }

  Value scalarOf(const Item& item, capnp::Type type) const {
    const std::string& text = textOf(item);
    if (type.isText()) {
      return codec::asText(text);
    }
    if (type.isBool()) {
      return parseBool(text);
    }
    if (type.isEnum()) {
      return parseChoice(text, type.asEnum());
    }
    return type.isUInt32() ? parseCountUpTo(text, std::numeric_limits<std::uint32_t>::max())
                           : parseCount(text);
  }

  static constexpr const char* kColonHint =
      "Put text in quotes if it contains \": \", or begins with [ or {.";
  static constexpr const char* kEmptyHint = "Write \"\" for empty text.";

  FieldPath path_;
};

}  // namespace

std::vector<std::string> fieldsOf(SchemaGetter schema, unsigned first) {
  return namesOf(schema(), first);
}

std::string readPacked(SchemaGetter schema, const Item& item, const FieldPath& path) {
  return codec::pack([&](capnp::MessageBuilder& message) {
    RecordReader(path).readStruct(item, message.initRoot<capnp::DynamicStruct>(schema()));
  });
}

void expectFields(const Item& item, const FieldPath& path, const std::vector<std::string>& known) {
  RecordReader(path).expectMapping(item, mappingOf(known));
  for (const Entry& entry : item.entries) {
    if (!isAmong(entry.key, known)) {
      refuseUnknownField(entry, path, known);
    }
  }
}

void refuseUnknownField(const Entry& entry, FieldPath parent,
                        const std::vector<std::string>& known) {
  std::optional<std::string> meant = fieldMeantBy(entry.key, known);
  const auto resource = resourceMeantBy(entry.key);
  for (const std::string holder : {"resources", "quota"}) {
    if (resource && meant != resource && isAmong(holder, known)) {
      meant = holder + "." + *resource;
    }
  }
  parent.push_back(entry.key);
  throw DocumentError(
      entry.origin, std::move(parent),
      meant ? "unknown field; did you mean " + inQuotes(*meant) + "?" : "unknown field",
      "The fields here are " + joined(known, ", ") + ".");
}

}  // namespace rota
