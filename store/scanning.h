#pragma once

#include <rocksdb/iterator.h>

#include "store/keys.h"

namespace rota::store {

inline bool isWithin(const rocksdb::Iterator& record, const std::string& prefix) {
  return record.Valid() && record.key().starts_with(prefix);
}

inline std::uint64_t numberAfter(std::string_view prefix, const rocksdb::Iterator& record) {
  return decodeNumber(record.key().ToStringView().substr(prefix.size()));
}

}  // namespace rota::store
