#pragma once

#include <rocksdb/status.h>

#include "core/invariant.h"
#include "core/wording.h"

namespace rota::store {

/// Throws unless `status` is good: Corruption where the stored bytes are at fault.
template <typename... Parts>
void require(const rocksdb::Status& status, const Parts&... otherwise) {
  if (status.ok()) {
    return;
  }
  const std::string message = concat(otherwise..., ": ", status.ToString());
  if (status.IsCorruption()) {
    throw Corruption(message);
  }
  throw std::runtime_error(message);
}

template <typename Record, typename... Parts>
Record unpackStored(std::string_view bytes, const Parts&... otherwise) {
  try {
    return Record::unpack(bytes);
  } catch (const std::exception& error) {
    throw Corruption(concat(otherwise..., ": ", error.what()));
  }
}

}  // namespace rota::store
