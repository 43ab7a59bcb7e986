#include "tools/rota/top_frame.h"

#include <algorithm>

#include "plugins/this_machine.h"

namespace rota {
namespace {

constexpr std::uint32_t kMostWaitingShown = 50;

std::uint64_t jobsIn(const std::vector<StateCount>& counts, const std::string& state) {
  const auto found = std::ranges::find(counts, state, &StateCount::state);
  return found == counts.end() ? 0 : found->jobs;
}

/// Only `list` begins with the oldest, and only `browse` gives reasons. A page may be short.
std::vector<JobRow> oldestIn(Client& client, const std::string& state, std::uint64_t count) {
  const auto wanted = static_cast<std::uint32_t>(std::min<std::uint64_t>(count, kMostWaitingShown));
  std::vector<JobId> ids;
  for (std::optional<JobId> after = 0; after && ids.size() < wanted;) {
    ListRequest request;
    request.after = *after;
    request.limit = wanted - ids.size();
    request.state = state;
    const ListReply page = client.list(request);
    std::ranges::transform(page.jobs, std::back_inserter(ids), &JobSummary::id);
    after = page.next;
  }
  std::vector<JobRow> rows;
  for (auto before = ids.empty() ? std::nullopt : std::optional(ids.back() + 1);
       before && *before > ids.front() && rows.size() < ids.size();) {
    const BrowseReply page =
        client.browse({.before = before,
                       .limit = static_cast<std::uint32_t>(ids.size() - rows.size()),
                       .state = state});
    rows.insert(rows.end(), page.jobs.begin(), page.jobs.end());
    before = page.next;
  }
  return rows;
}

}  // namespace

TopFrame fetchTopFrame(Client& client) {
  // First, since it may wait.
  HoldersReply holders = client.holders({.fresh = true});
  TopFrame frame{.time = wallMicros(),
                 .unfinished = client.browse({.limit = 1}).unfinished,
                 .queues = client.queues().queues,
                 .nodes = client.nodes().nodes,
                 .holders = std::move(holders.holders),
                 .moreHolders = holders.more};
  for (const char* state : {"queued", "unapproved"}) {
    std::ranges::move(oldestIn(client, state, jobsIn(frame.unfinished, state)),
                      std::back_inserter(frame.waiting));
  }
  std::ranges::sort(frame.waiting, {}, [](const JobRow& row) { return row.summary.id; });
  return frame;
}

}  // namespace rota
