#include "plugins/formats/record_reader.h"

#include <capnp/dynamic.h>

#include <algorithm>
#include <cctype>
#include <limits>

#include "core/codec.h"
#include "core/marks.h"
#include "core/schema/config.h"
#include "core/schema/spec.codec.h"
#include "plugins/formats/field_names.h"
#include "plugins/formats/quantity.h"
#include "plugins/formats/schema_fields.h"
#include "plugins/formats/short_forms.h"
#include "plugins/formats/text.h"

namespace rota {
namespace {

using Kind = Item::Kind;
using Builder = capnp::DynamicStruct::Builder;
using Value = capnp::DynamicValue::Reader;

// The list that takes every name that is not a field: custom resources.
bool takesOtherNames(SchemaField field) {
  return hasMark(field.getProto(), Mark::flatten) && hasMark(field.getProto(), Mark::object);
}

// An element of an `object` list gets its first field from its key, and begins at the second.
std::vector<std::string> namesOf(capnp::StructSchema schema, unsigned first) {
  std::vector<std::string> names;
  for (const SchemaField field : schema.getFields()) {
    if (field.getIndex() >= first && !takesOtherNames(field)) {
      names.push_back(fieldName(field));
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

using ShortForm = ItemPtr (*)(const Item& word);

// Null for a record that is always a mapping.
ShortForm shortFormOf(capnp::StructSchema schema) {
  if (schema == EndpointSpec::schema()) {
    return endpointFrom;
  }
  if (schema == Mount::schema()) {
    return mountFrom;
  }
  if (schema == Volume::schema()) {
    return volumeFrom;
  }
  if (schema == Taint::schema()) {
    return tolerationFrom;
  }
  if (schema == PodAccount::schema()) {
    return accountFrom;
  }
  return schema == Copy::schema() ? copyFrom : nullptr;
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
    if (const ShortForm spelledOut = shortFormOf(out.getSchema());
        spelledOut != nullptr && item.kind == Kind::scalar) {
      readStruct(*placing(item, [&] { return spelledOut(item); }), out, firstField);
      return;
    }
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
    for (const SchemaField field : out.getSchema().getFields()) {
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

  // Gives a bad value its place.
  template <typename Read>
  std::invoke_result_t<Read> placing(const Item& item, Read read) const {
    try {
      return read();
    } catch (const std::invalid_argument& error) {
      throw DocumentError(item.origin, path_, error.what());
    }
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

  void readField(const Item& item, Builder out, SchemaField field) {
    placing(item, [&] {
      if (!readShortForm(item, out, field)) {
        readPlainForm(item, out, field);
      }
    });
  }

  // The fields that people do not write the way they are stored.
  bool readShortForm(const Item& item, Builder out, SchemaField field) {
    const std::string name = fieldName(field);
    if (name == "memory") {
      out.set(field, parseMemory(textOf(item)));
    } else if (name == "size") {
      out.set(field, parseBytes(textOf(item)));
    } else if (name == "signal") {
      out.set(field, codec::asText(signalName(textOf(item))));
    } else if (name == "array" && item.kind != Kind::mapping) {
      encode(parseArray(commaSeparated(item)), out.init(field).as<wire::ArraySpec>());
    } else if ((name == "command" || name == "onEnd") && item.kind == Kind::scalar) {
      readList(*listItem({"/bin/sh", "-c", item.text}, item.origin), out, field);
    } else if (name == "tasks" && !holdsMapping(item)) {
      readTasks(item, out.as<wire::ArraySpec>());
    } else if (name == "framework") {
      out.set(field, codec::asText(lowered(textOf(item))));
    } else if (name == "elastic" && item.kind == Kind::scalar) {
      if (parseBool(item.text)) {
        out.init(field);
      }
    } else if (name == "conf" && item.kind == Kind::mapping) {
      out.set(field, codec::asText(pairsOf(item)));
    } else if (const ItemPtr list = listMeantBy(item, field)) {
      readList(*list, out, field);
    } else {
      return false;
    }
    return true;
  }

  static bool holdsMapping(const Item& list) {
    return !list.items.empty() && list.items[0]->kind == Kind::mapping;
  }

  // Of a list that is written without brackets. Null for anything else.
  static ItemPtr listMeantBy(const Item& item, SchemaField field) {
    if (item.kind == Kind::list || !field.getType().isList() ||
        hasMark(field.getProto(), Mark::object)) {
      return nullptr;
    }
    const capnp::Type element = field.getType().asList().getElementType();
    const bool mayStandAlone =
        element.isStruct() ? shortFormOf(element.asStruct()) != nullptr : item.kind == Kind::scalar;
    return mayStandAlone ? listWrittenAs(fieldName(field), std::make_shared<Item>(item)) : nullptr;
  }

  void readTasks(const Item& item, wire::ArraySpec::Builder out) const {
    const ArraySpec array = parseArray(commaSeparated(item));
    auto tasks = out.initTasks(array.tasks.size());
    for (unsigned i = 0; i < tasks.size(); ++i) {
      encode(array.tasks[i], tasks[i]);
    }
    if (array.parallel) {
      out.setParallel(*array.parallel);
    }
  }

  // KEY=VALUE,KEY=VALUE
  std::string pairsOf(const Item& mapping) const {
    std::vector<std::string> pairs;
    pairs.reserve(mapping.entries.size());
    for (const Entry& entry : mapping.entries) {
      pairs.push_back(concat(entry.key, "=", textOf(*entry.value)));
    }
    return joined(pairs, ",");
  }

  void readPlainForm(const Item& item, Builder out, SchemaField field) {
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

  void readList(const Item& item, Builder out, SchemaField field) {
    const capnp::Type type = field.getType().asList().getElementType();
    if (item.kind != Kind::list) {
      refuse(item, "a list", type.isStruct() ? "Begin each item with a dash." : kColonHint);
    }
    auto list = out.init(field, item.items.size()).as<capnp::DynamicList>();
    for (unsigned i = 0; i < list.size(); ++i) {
      const Item& element = *item.items[i];
      if (type.isStruct()) {
        readStruct(element, list[i].as<capnp::DynamicStruct>());
      } else {
        placing(element, [&] { list.set(i, scalarOf(element, type)); });
      }
    }
  }

  void readObject(const std::vector<Entry>& entries, Builder out, SchemaField field) {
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
    if (type.isUInt16()) {
      return parseCountUpTo(text, std::numeric_limits<std::uint16_t>::max());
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
