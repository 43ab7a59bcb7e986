#pragma once

// Pages of jobs. One call does a bounded amount of work, however many jobs there are.

#include "rpc/schema/api.h"
#include "rpc/server/view.h"

namespace rota {

ListReply listJobs(const View& view, const ListRequest& request);
BrowseReply browseJobs(const View& view, const BrowseRequest& request);

}  // namespace rota
