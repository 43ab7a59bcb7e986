#pragma once

#include "store/database.h"

namespace rota::store {

std::string randomHmacKey();

/// Makes HOME/store, with what `fill` puts in it. It has another name until it is whole, so that a
/// store that lacks a part is always damage. An empty `hmacKey` stands for a new one.
void createStore(const std::filesystem::path& home, const std::string& hmacKey = "",
                 const std::function<void(const Layout&, Database&)>& fill = {});

}  // namespace rota::store
