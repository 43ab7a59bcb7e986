#pragma once

// Records that people write as one word. Each ...From() gives the mapping that the word stands for,
// or throws std::invalid_argument.

#include "plugins/formats/document.h"

namespace rota {

/// ssh, jupyter, tensorboard, NAME, NAME:PORT or PORT.
ItemPtr endpointFrom(const Item& word);

/// SOURCE:PATH, then perhaps :ro. A host's path alone is mounted in its own place.
ItemPtr mountFrom(const Item& word);

/// /PATH, SERVER:/EXPORT or SECRET:BUCKET/PREFIX.
ItemPtr volumeFrom(const Item& word);

/// FROM=TO
ItemPtr copyFrom(const Item& word);

/// KEY, KEY=VALUE, and either with :EFFECT, as `kubectl taint` writes it.
ItemPtr tolerationFrom(const Item& word);

/// UID or UID:GID.
ItemPtr accountFrom(const Item& word);

/// The list that a field's value stands for, with or without brackets.
ItemPtr listWrittenAs(const std::string& field, const ItemPtr& value);

}  // namespace rota
