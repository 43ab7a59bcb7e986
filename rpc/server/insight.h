#pragma once

#include "core/engine.h"
#include "rpc/schema/api.h"

namespace rota {

/// Nothing if the caller may make the request, and its document, if it has one, is small enough
/// and is JSON.
std::optional<Refusal> refuseInsight(const Engine& engine, const Caller& caller,
                                     const InsightRequest& request);

}  // namespace rota
