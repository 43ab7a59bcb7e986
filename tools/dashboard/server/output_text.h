#pragma once

#include "rpc/schema/api.h"

namespace rota::dashboard {

/// JSON holds text, so the first bytes of a character are left for the read that has the rest.
OutputReply endingOnCharacters(OutputReply reply);

}  // namespace rota::dashboard
