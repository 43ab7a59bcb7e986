#pragma once

#include <capnp/schema.h>

#include <optional>
#include <string>

namespace rota::codegen {

std::string capitalized(std::string text);
std::string nameOf(capnp::Schema schema);

/// The C++ for one field of a record: its declaration, and the statements that copy it from
/// `in` to `out`.
class Field {
 public:
  explicit Field(capnp::StructSchema::Field field);

  bool inUnion() const;
  std::string typeName() const;
  std::string declaration() const;
  std::string encoding() const;
  std::string decoding() const;

 private:
  bool isPointer() const;
  std::string defaultValue() const;
  std::string encodingOf(const std::string& value) const;
  std::string decodingInto(const std::string& target) const;

  capnp::StructSchema::Field field_;
  capnp::Type type_;
  std::string name_;
  std::string accessor_;
  bool optional_;
  bool shared_;
  std::optional<std::string> key_;
};

}  // namespace rota::codegen
