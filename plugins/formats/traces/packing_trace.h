#pragma once

// Lists of nodes and pods, with the columns of Alibaba's openb trace. Both throw FileError.

#include "core/schema/spec.h"
#include "plugins/formats/traces/sheet.h"

namespace rota {

/// What each node has, in the file's order.
std::vector<Resources> readNodeList(const TraceFile& file);

/// What each pod asks for: whole GPUs, a part of one, or none.
std::vector<Resources> readPodList(const TraceFile& file);

}  // namespace rota
