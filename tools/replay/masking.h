#pragma once

#include "core/schema/events.h"

namespace rota {

/// Puts a stand-in, such as user-2, for each text of a record but Rota's own words and a few that
/// the scheduler reads. The same text always gets the same one, so a masked log replays alike.
class Masker {
 public:
  template <typename Record>
  Record mask(const Record& record) {
    return Record::unpack(maskPacked(&Record::schema, record.pack()));
  }

  /// "Record.field" of each text that stays. A new field is masked until it is added.
  static std::vector<std::string_view> keptFields();

  /// `field` is as in keptFields(), and decides how a new stand-in begins.
  std::string standInFor(std::string_view text, const std::string& field);

 private:
  std::string maskPacked(capnp::StructSchema (*schema)(), std::string_view packed);
  std::string standIn(std::string_view text, std::string_view kind);

  std::map<std::string, std::string, std::less<>> standIns_;
  std::map<std::string_view, std::uint64_t> counts_;
};

}  // namespace rota
