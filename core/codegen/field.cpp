#include "core/codegen/field.h"

#include <capnp/dynamic.h>
#include <kj/debug.h>

#include <cctype>
#include <stdexcept>

#include "core/marks.h"

namespace rota::codegen {
namespace {

using Kind = capnp::schema::Type;

std::string cppType(capnp::Type type) {
  switch (type.which()) {
    case Kind::BOOL:
      return "bool";
    case Kind::INT32:
      return "std::int32_t";
    case Kind::INT64:
      return "std::int64_t";
    case Kind::UINT16:
      return "std::uint16_t";
    case Kind::UINT32:
      return "std::uint32_t";
    case Kind::UINT64:
      return "std::uint64_t";
    case Kind::FLOAT64:
      return "double";
    case Kind::TEXT:
    case Kind::DATA:
      return "std::string";
    case Kind::LIST:
      return "std::vector<" + cppType(type.asList().getElementType()) + ">";
    case Kind::ENUM:
      return "rota::" + nameOf(type.asEnum());
    case Kind::STRUCT:
      return "rota::" + nameOf(type.asStruct());
    default:
      throw std::runtime_error("a field's type has no C++ mapping");
  }
}

std::string toWire(capnp::Type type, const std::string& value) {
  if (type.isText()) {
    return "codec::asText(" + value + ")";
  }
  if (type.isData()) {
    return "codec::asData(" + value + ")";
  }
  return type.isEnum() ? "static_cast<wire::" + nameOf(type.asEnum()) + ">(" + value + ")" : value;
}

std::string fromWire(capnp::Type type, const std::string& value) {
  if (type.isText() || type.isData()) {
    return "codec::toString(" + value + ")";
  }
  if (type.isStruct()) {
    return "decode(" + value + ")";
  }
  if (type.isList()) {
    return "codec::decodeList(" + value + ", [](auto item) { return " +
           fromWire(type.asList().getElementType(), "item") + "; })";
  }
  return type.isEnum() ? "static_cast<" + cppType(type) + ">(" + value + ")" : value;
}

}  // namespace

std::string capitalized(std::string text) {
  text[0] = static_cast<char>(std::toupper(text[0]));
  return text;
}

std::string nameOf(capnp::Schema schema) { return schema.getShortDisplayName().cStr(); }

Field::Field(capnp::StructSchema::Field field)
    : field_(field),
      type_(field.getType()),
      name_(field.getProto().getName().cStr()),
      accessor_(capitalized(name_)),
      optional_(hasMark(field.getProto(), Mark::optional)),
      shared_(hasMark(field.getProto(), Mark::shared)) {
  if (auto key = findMark(field.getProto(), Mark::keyedBy)) {
    key_ = key->getText().cStr();
  }
}

bool Field::inUnion() const {
  return field_.getProto().getDiscriminantValue() != capnp::schema::Field::NO_DISCRIMINANT;
}

bool Field::isPointer() const {
  return type_.isStruct() || type_.isList() || type_.isText() || type_.isData();
}

std::string Field::typeName() const {
  if (key_) {
    auto element = type_.asList().getElementType();
    return "std::map<" + cppType(element.asStruct().getFieldByName(*key_).getType()) + ", " +
           cppType(element) + ">";
  }
  if (hasMark(field_.getProto(), Mark::gapped)) {
    return "GapVector<" + cppType(type_.asList().getElementType()) + ">";
  }
  if (shared_) {
    return "Shared<" + cppType(type_) + ">";
  }
  return optional_ ? "std::optional<" + cppType(type_) + ">" : cppType(type_);
}

std::string Field::defaultValue() const {
  auto slot = field_.getProto().getSlot();
  if (!slot.getHadExplicitDefault()) {
    return "";
  }
  // Cap'n Proto prints numbers, booleans and text as C++ writes them.
  auto value = capnp::toDynamic(slot.getDefaultValue());
  return kj::str(value.get(KJ_ASSERT_NONNULL(value.which()))).cStr();
}

std::string Field::declaration() const {
  return "  " + typeName() + " " + name_ + "{" + (optional_ ? "" : defaultValue()) + "};\n";
}

std::string Field::encodingOf(const std::string& value) const {
  if (type_.isStruct()) {
    return "encode(" + value + ", out.init" + accessor_ + "());";
  }
  if (!type_.isList()) {
    const bool skipEmpty = isPointer() && !shared_ && defaultValue().empty();
    return (skipEmpty ? "if (!" + value + ".empty()) " : "") + "out.set" + accessor_ + "(" +
           toWire(type_, value) + ");";
  }
  auto element = type_.asList().getElementType();
  const std::string item = key_ ? "item.second" : "item";
  return "if (!" + value + ".empty()) { auto list = out.init" + accessor_ + "(" + value +
         ".size()); unsigned i = 0; for (const auto& item : " + value + ") " +
         (element.isStruct() ? "encode(" + item + ", list[i++]);"
                             : "list.set(i++, " + toWire(element, item) + ");") +
         " }";
}

std::string Field::encoding() const {
  if (inUnion()) {
    return "  if (auto* member = std::get_if<" + typeName() + ">(&in.body)) " +
           encodingOf("*member") + "\n";
  }
  if (optional_ || shared_) {
    return "  if (in." + name_ + ") " + encodingOf("(*in." + name_ + ")") + "\n";
  }
  return "  " + encodingOf("in." + name_) + "\n";
}

std::string Field::decodingInto(const std::string& target) const {
  const std::string get = "in.get" + accessor_ + "()";
  if (type_.isStruct()) {
    return "decodeInto(" + get + ", " + target + ");";
  }
  if (type_.isText() || type_.isData()) {
    return "codec::assign(" + target + ", " + get + ");";
  }
  if (type_.isList() && type_.asList().getElementType().isStruct() &&
      !hasMark(field_.getProto(), Mark::gapped)) {
    return "{ auto list = " + get + "; auto& items = " + target +
           "; items.reserve(list.size()); for (auto item : list) decodeInto(item, "
           "items.emplace_back()); }";
  }
  return target + " = " + fromWire(type_, get) + ";";
}

/// Into a record that has its defaults. Most fields are absent, and then cost one comparison.
std::string Field::decoding() const {
  const std::string get = "in.get" + accessor_ + "()";
  const std::string member = "out." + name_;
  if (inUnion()) {
    return "  if (in.is" + accessor_ + "()) " +
           decodingInto("out.body.emplace<" + typeName() + ">()") + "\n";
  }
  if (key_) {
    return "  for (auto item : " + get + ") { auto value = decode(item); auto key = value." +
           *key_ + "; " + member + ".emplace(std::move(key), std::move(value)); }\n";
  }
  const std::string decoded = decodingInto(shared_     ? member + ".edit()"
                                           : optional_ ? member + ".emplace()"
                                                       : member);
  if (isPointer()) {
    return "  if (in.has" + accessor_ + "()) " + decoded + "\n";
  }
  return optional_ ? "  if (" + get + " != " + cppType(type_) + "{" + defaultValue() + "}) " +
                         decoded + "\n"
                   : "  " + decoded + "\n";
}

}  // namespace rota::codegen
