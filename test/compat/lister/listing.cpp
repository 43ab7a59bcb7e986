#include "test/compat/lister/listing.h"

#include <capnp/dynamic.h>
#include <capnp/schema-parser.h>
#include <kj/encoding.h>
#include <kj/filesystem.h>

#include <array>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "core/marks.h"

namespace rota::compat {
namespace {

namespace fs = std::filesystem;
using Members = Listing::mapped_type;
using FieldProto = capnp::schema::Field;

/// The member that stands for the type itself.
constexpr const char* kItself = "=";

template <typename... Parts>
std::string textOf(Parts&&... parts) {
  return kj::str(std::forward<Parts>(parts)...).cStr();
}

std::string contentOf(const fs::path& file) {
  std::ifstream stream(file);
  if (!stream) {
    throw std::runtime_error("cannot read " + file.string());
  }
  std::ostringstream text;
  text << stream.rdbuf();
  return text.str();
}

std::string nameOf(capnp::Schema schema) {
  const std::string name = schema.getProto().getDisplayName().cStr();
  return name.substr(name.find(':') + 1);
}

std::string nameOf(capnp::Type type) {
  using Type = capnp::schema::Type;
  switch (type.which()) {
    case Type::LIST:
      return "List(" + nameOf(type.asList().getElementType()) + ")";
    case Type::ENUM:
      return nameOf(capnp::Schema(type.asEnum()));
    case Type::STRUCT:
      return nameOf(capnp::Schema(type.asStruct()));
    case Type::INTERFACE:
      return nameOf(capnp::Schema(type.asInterface()));
    default:
      return capnp::Schema::from<Type>().getUnionFields()[type.which()].getProto().getName().cStr();
  }
}

/// Empty for zero, which is the same whether it is written or not.
std::string defaultOf(capnp::schema::Value::Reader value) {
  const capnp::DynamicStruct::Reader any = capnp::toDynamic(value);
  const auto field = any.getSchema().getUnionFields()[value.which()];
  if (!any.has(field, capnp::HasMode::NON_DEFAULT) ||
      (value.isText() && value.getText().size() == 0)) {
    return "";
  }
  if (value.isStruct() || value.isList()) {
    // The canonical form stays the same when a struct grows.
    return textOf(" = ", kj::encodeHex(capnp::canonicalize(value).asBytes()));
  }
  return textOf(" = ", any.get(field));
}

/// Those that show in JSON or order stored data. The others only steer C++.
std::string marksOf(capnp::StructSchema::Field field) {
  constexpr std::array kPlain{
      std::pair{Mark::thousandths, " $thousandths"}, std::pair{Mark::time, " $time"},
      std::pair{Mark::duration, " $duration"}, std::pair{Mark::flatten, " $flatten"}};
  const auto proto = field.getProto();
  std::string text;
  if (hasMark(proto, Mark::optional) || hasMark(proto, Mark::shared)) {
    text += " $optional";
  }
  for (const auto& [mark, name] : kPlain) {
    text += hasMark(proto, mark) ? name : "";
  }
  if (const auto key = findMark(proto, Mark::keyedBy)) {
    text += textOf(" $keyedBy(", key->getText(), ")");
  }
  if (hasMark(proto, Mark::object)) {
    // A third field turns each value into an object.
    const bool pairs = field.getType().asList().getStructElementType().getFields().size() == 2;
    text += pairs ? " $object(values)" : " $object(records)";
  }
  return text;
}

void addFields(capnp::StructSchema schema, const std::string& prefix, Members& members) {
  for (const auto field : schema.getFields()) {
    const auto proto = field.getProto();
    const std::string name = prefix + proto.getName().cStr();
    std::string facts = "group";
    if (proto.isGroup()) {
      addFields(field.getType().asStruct(), name + ".", members);
    } else {
      const auto ordinal = proto.getOrdinal();
      facts = textOf("@", ordinal.isExplicit() ? ordinal.getExplicit() : field.getIndex(), " ") +
              nameOf(field.getType()) + textOf(" at ", proto.getSlot().getOffset()) +
              defaultOf(proto.getSlot().getDefaultValue());
    }
    if (proto.getDiscriminantValue() != FieldProto::NO_DISCRIMINANT) {
      facts += textOf(" case ", proto.getDiscriminantValue(), " at ",
                      schema.getProto().getStruct().getDiscriminantOffset());
    }
    members[name] = facts + marksOf(field);
  }
}

Members& addType(const std::string& name, const std::string& kind, Listing& listing) {
  const auto [entry, isNew] = listing.emplace(name, Members{{kItself, kind}});
  if (!isNew) {
    throw std::runtime_error("two types have the name " + name);
  }
  return entry->second;
}

void addInterface(capnp::InterfaceSchema schema, Listing& listing) {
  const std::string name = nameOf(capnp::Schema(schema));
  // A call names its interface by this id.
  Members& members =
      addType(name, textOf("interface 0x", kj::hex(schema.getProto().getId())), listing);
  for (const capnp::Schema base : schema.getSuperclasses()) {
    members["extends:" + nameOf(base)] = "interface";
  }
  for (const auto method : schema.getMethods()) {
    const std::string called = method.getProto().getName().cStr();
    members[called] = textOf("@", method.getOrdinal());
    addFields(method.getParamType(), called + ".in.", members);
    addFields(method.getResultType(), called + ".out.", members);
  }
}

void addNested(capnp::ParsedSchema parent, Listing& listing) {
  for (const auto nested : parent.getProto().getNestedNodes()) {
    const capnp::ParsedSchema schema = parent.getNested(nested.getName());
    const std::string name = nameOf(capnp::Schema(schema));
    const auto proto = schema.getProto();
    if (proto.isStruct()) {
      addFields(schema.asStruct(), "", addType(name, "struct", listing));
    } else if (proto.isInterface()) {
      addInterface(schema.asInterface(), listing);
    } else if (proto.isEnum()) {
      Members& members =
          addType(name, hasMark(proto, Mark::capitalized) ? "enum $capitalized" : "enum", listing);
      for (const auto value : schema.asEnum().getEnumerants()) {
        members[value.getProto().getName().cStr()] = textOf("@", value.getOrdinal());
      }
    }
    addNested(schema, listing);
  }
}

}  // namespace

SchemaFiles schemasUnder(const fs::path& root) {
  SchemaFiles files;
  for (const char* folder : {"core", "store", "rpc", "plugins", "tools"}) {
    std::error_code absent;
    for (const auto& entry : fs::recursive_directory_iterator(root / folder, absent)) {
      if (entry.path().extension() == ".capnp") {
        files[entry.path().lexically_relative(root)] = contentOf(entry.path());
      }
    }
  }
  if (files.empty()) {
    throw std::runtime_error("there is no schema under " + root.string());
  }
  return files;
}

Listing listingOf(const SchemaFiles& files) {
  const auto source = kj::newInMemoryDirectory(kj::nullClock());
  for (const auto& [path, text] : files) {
    source
        ->openFile(kj::Path::parse(path.c_str()),
                   kj::WriteMode::CREATE | kj::WriteMode::CREATE_PARENT)
        ->writeAll(text.c_str());
  }
  const auto disk = kj::newDiskFilesystem();
  const auto standard = disk->getRoot().openSubdir(kj::Path(nullptr).eval(ROTA_CAPNP_IMPORTS));
  const std::array<const kj::ReadableDirectory*, 2> imports{source.get(), standard.get()};
  const capnp::SchemaParser parser;
  Listing listing;
  for (const auto& [path, text] : files) {
    addNested(parser.parseFromDirectory(*source, kj::Path::parse(path.c_str()),
                                        kj::arrayPtr(imports.data(), imports.size())),
              listing);
  }
  return listing;
}

std::string toText(const Listing& listing) {
  std::string text;
  for (const auto& [type, members] : listing) {
    text += type;
    for (const auto& [name, facts] : members) {
      text += "\t" + name + " " + facts;
    }
    text += "\n";
  }
  return text;
}

Listing readListing(const fs::path& file) {
  Listing listing;
  std::istringstream lines(contentOf(file));
  for (std::string line; std::getline(lines, line);) {
    std::istringstream cells(line);
    std::string cell;
    std::getline(cells, cell, '\t');
    Members& members = listing[cell];
    while (std::getline(cells, cell, '\t')) {
      const std::size_t space = cell.find(' ');
      members[cell.substr(0, space)] = cell.substr(space + 1);
    }
  }
  return listing;
}

std::vector<std::string> breaksOf(const Listing& kept, const Listing& today) {
  std::vector<std::string> breaks;
  for (const auto& [type, members] : kept) {
    if (!today.contains(type)) {
      breaks.push_back(type + " is gone");
      continue;
    }
    const Members& present = today.at(type);
    for (const auto& [name, facts] : members) {
      const std::string subject = name == kItself ? type : type + "." + name;
      if (!present.contains(name)) {
        breaks.push_back(subject + " is gone");
      } else if (present.at(name) != facts) {
        breaks.push_back(subject + " was `" + facts + "` and is `" + present.at(name) + "`");
      }
    }
  }
  return breaks;
}

}  // namespace rota::compat
