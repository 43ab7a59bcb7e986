#pragma once

// A view of a manifest that keeps track of what was read, so that nothing is dropped in silence.

#include <map>
#include <set>

#include "plugins/formats/manifests/manifest.h"

namespace rota::manifests {

/// One place in a document, which may be absent. Copies share their document's record.
///
/// Reading a value, accept() and warn() each settle a field with all that it holds. Looking a field
/// up does not, and reportRest() warns of whatever is left. Readers throw DocumentError.
class SourceField {
 public:
  /// The whole document. `warnings` must outlive it.
  SourceField(ItemPtr document, std::vector<Remark>& warnings);

  /// Whether it is there, and has a value.
  explicit operator bool() const { return item_->kind != Item::Kind::null; }

  SourceField operator[](const std::string& key) const;
  std::vector<SourceField> members() const;  ///< Of a mapping.
  std::vector<SourceField> items() const;    ///< Of a list.

  const std::string& key() const { return path_.back(); }
  const ItemPtr& item() const { return item_; }
  Origin origin() const { return origin_; }

  // Each gives `otherwise` for an absent field.
  std::string text(const std::string& otherwise = "") const;
  std::int64_t count(std::int64_t otherwise = 0) const;
  bool isTrue(bool otherwise = false) const;
  std::string choice(const std::vector<std::string>& choices, const std::string& otherwise) const;

  /// Refuses if it is absent or empty.
  const SourceField& required() const;

  void accept() const;

  /// Says nothing of a field that is absent or empty.
  void warn(const std::string& why) const;

  [[noreturn]] void refuse(const std::string& why, const std::string& hint = "") const;
  Remark remark(std::string text) const { return {origin_, path_, std::move(text)}; }

  /// Warns of the fields in it that are not settled, and settles it.
  void reportRest(const std::string& why) const;

 private:
  struct Record {
    std::vector<Remark>& warnings;
    std::set<FieldPath> settled{};
    std::map<FieldPath, std::set<std::string>> lookedUp{};
  };

  SourceField child(const std::string& key, ItemPtr item, Origin origin) const;
  std::vector<SourceField> children() const;
  void expect(Item::Kind kind, const char* what) const;
  bool isEmpty() const;

  std::shared_ptr<Record> record_;
  ItemPtr item_;
  FieldPath path_;
  Origin origin_;
};

/// `current`, or else its older spelling. Warns if both are given.
SourceField eitherOf(const SourceField& current, const SourceField& older);

}  // namespace rota::manifests
