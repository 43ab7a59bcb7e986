#pragma once

#include "test/bench/scale/site.h"

namespace rota::bench {

struct Row {
  std::string name;
  std::string mark;
  double value;
};
using Rows = std::vector<Row>;

/// `when` is as in "when quiet".
Rows rowsOf(const std::string& when, const Latencies& latencies);
Rows operator+(Rows rows, const Rows& more);

// Each throws if what it timed did not do its work.

// reads.cpp
Rows measureQuiet(Site& site);
Rows measureListing(Site& site);
Rows measureReadFlood(Site& site);
Rows measureSubmissionFlood(Site& site);

// work.cpp
Rows measureMemory(Site& site);
Rows measurePlacements(Site& site);
Rows measureGang(Site& site);
Rows measureReconnection(Site& site);
Rows measureSnapshot(Site& site);
Rows measureRestart(Site& site);

/// With real pods. `shrink` divides their number and their output.
Rows measureRealNode(const std::filesystem::path& directory, int shrink);

}  // namespace rota::bench
