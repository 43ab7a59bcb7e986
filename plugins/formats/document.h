#pragma once

// A YAML or JSON document as a tree of text, which knows where each part was written.

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace rota {

/// A line of the file, or else a flag. Neither, for what Rota filled in.
struct Origin {
  int line = 0;
  std::string_view flag{};
};

using FieldPath = std::vector<std::string>;

struct Item;
using ItemPtr = std::shared_ptr<const Item>;  // An alias shares its anchor's item.

struct Entry {
  std::string key;
  Origin origin;
  ItemPtr value;
};

struct Item {
  enum class Kind : std::uint8_t { null, scalar, list, mapping };

  Kind kind = Kind::null;
  Origin origin{};
  std::string text{};  ///< As written: `no` and `010` are not interpreted. A null's may be empty.
  std::vector<ItemPtr> items{};
  std::vector<Entry> entries{};  ///< With unique keys, and merges applied.
  bool plain = false;            ///< A scalar without quotes or tag, which YAML would interpret.
};

/// Something wrong at one place in a document; what() is the cause alone.
class DocumentError : public std::runtime_error {
 public:
  DocumentError(Origin origin, FieldPath field, const std::string& cause, std::string hint = "")
      : std::runtime_error(cause), origin(origin), field(std::move(field)), hint(std::move(hint)) {}
  Origin origin;
  FieldPath field;
  std::string hint;
};

/// what() has the file, line, field and cause, or the flag and cause. The hint may be empty.
class FileError : public std::runtime_error {
 public:
  FileError(const std::string& message, std::string hint)
      : std::runtime_error(message), hint(std::move(hint)) {}
  std::string hint;
};

ItemPtr scalarItem(std::string text, Origin origin);
ItemPtr listItem(const std::vector<std::string>& texts, Origin origin);
ItemPtr listOfItems(std::vector<ItemPtr> items, Origin origin);
ItemPtr mappingItem(std::vector<Entry> entries, Origin origin);

/// Null if `item` is not a mapping with that key.
const Entry* findEntry(const Item& item, std::string_view key);

/// Of the field, or of the nearest thing around it that was written. A number picks from a list.
Origin originOf(const Item& document, const FieldPath& field);

/// FILE:LINE: FIELD: CAUSE, without the parts that are not known. Or FLAG: CAUSE.
std::string placedMessage(const std::string& fileName, Origin origin, FieldPath field,
                          const std::string& cause);

/// The error's cause without the text that it quotes, which may be a secret.
std::string causeWithoutValue(const DocumentError& error);

/// A copy of `root` with `value` at `path`; a null `value` removes what is there. Mappings on the
/// way are made as needed. If something else stands in the way, it stays, for the reader to refuse.
ItemPtr withValue(const ItemPtr& root, const FieldPath& path, const ItemPtr& value);

}  // namespace rota
