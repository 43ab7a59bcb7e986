#include "rpc/server/listing.h"

#include <algorithm>

#include "core/describe.h"
#include "core/explain.h"
#include "core/job.h"
#include "core/questions.h"
#include "core/spec.h"
#include "core/workers.h"

namespace rota {
namespace {

// These bound how long one call holds up the loop, and how large its reply is.
constexpr std::uint32_t kMostListed = 1000;
constexpr std::uint32_t kMostBrowsed = 200;
constexpr std::size_t kMostScanned = 4000;
constexpr JobId kMostLookedUp = 1000;

template <typename Request>
bool passesFilters(const JobOutline& job, std::optional<JobState> state, const Request& request) {
  return (!state || job.state == state) && (request.owner.empty() || job.owner == request.owner) &&
         (request.queue.empty() || job.queue == request.queue);
}

bool hasInName(const JobOutline& job, const std::string& part) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return part.empty() || !std::ranges::search(job.name, part, {}, lower, lower).empty();
}

/// False if there is no such job.
bool visitJob(const View& view, JobId id, const std::function<void(const Job&)>& visit) {
  if (const Job* job = view.state().jobs.find(id)) {
    visit(*job);
    return true;
  }
  const Shared<Job> ended = view.endedJob(id);
  if (ended) {
    visit(*ended);
  }
  return static_cast<bool>(ended);
}

/// Retention and restores leave long runs of ids without a job.
JobId endOfGap(const View& view, JobId missing) {
  const JobId beyond = view.state().cluster.lastJob + 1;
  JobId next = std::min(view.nextEnded(missing).value_or(beyond), beyond);
  view.state().jobs.scanOutlines(missing, [&next](const JobOutline& job) {
    next = std::min(next, job.id);
    return false;
  });
  return next - 1;
}

JobId startOfGap(const View& view, JobId missing) {
  JobId start = missing;
  for (JobId low = 1; low < start;) {
    const JobId middle = low + (start - low) / 2;
    if (endOfGap(view, middle - 1) >= missing) {
      start = middle;
    } else {
      low = middle + 1;
    }
  }
  return start;
}

std::vector<StateCount> countUnfinished(const State& state) {
  std::vector<StateCount> counts;
  for (const JobState each : kAllJobStates) {
    if (!hasEnded(each)) {
      counts.push_back(
          {std::string(nameOf(each)), state.index.jobsByState.at(static_cast<std::size_t>(each))});
    }
  }
  return counts;
}

}  // namespace

ListReply listJobs(const View& view, const ListRequest& request) {
  const auto state = jobStateNamed(request.state);
  if (!state && !request.state.empty()) {
    return {.refusal = noSuchState(request.state)};
  }
  ListReply reply;
  const std::uint32_t limit = std::clamp(request.limit, 1U, kMostListed);
  const auto consider = [&](const Job& job) {
    if (passesFilters(outlineOf(job), state, request)) {
      reply.jobs.push_back(summaryOf(job));
    }
  };
  const JobId lastJob = view.state().cluster.lastJob;
  JobId seen = std::min(request.after, lastJob);
  if (state ? hasEnded(*state) : request.all) {
    for (JobId count = 0; count < kMostLookedUp && seen < lastJob && reply.jobs.size() < limit;
         ++count) {
      if (!visitJob(view, ++seen, consider)) {
        seen = endOfGap(view, seen);
      }
    }
  } else if (!state && request.owner.empty() && request.queue.empty()) {
    // Each is wanted, so outlines would only double the work.
    view.state().jobs.scan(std::exchange(seen, lastJob), [&](const Job& job) {
      consider(job);
      seen = reply.jobs.size() == limit ? job.id : lastJob;
      return reply.jobs.size() < limit;
    });
  } else {
    std::size_t scanned = 0;
    view.state().jobs.scanOutlines(std::exchange(seen, lastJob), [&](const JobOutline& job) {
      if (passesFilters(job, state, request)) {
        consider(view.state().job(job.id));
      }
      const bool full = ++scanned == kMostScanned || reply.jobs.size() == limit;
      seen = full ? job.id : lastJob;
      return !full;
    });
  }
  if (seen < lastJob) {
    reply.next = seen;
  }
  return reply;
}

BrowseReply browseJobs(const View& view, const BrowseRequest& request) {
  // Finding a gap's start takes a seek for each bit of an id.
  constexpr JobId kLookUpsForGap = 20;

  const auto state = jobStateNamed(request.state);
  if (!state && !request.state.empty()) {
    return {.refusal = noSuchState(request.state)};
  }
  const Cluster& cluster = view.state().cluster;
  BrowseReply reply{.unfinished = countUnfinished(view.state()), .position = cluster.position};
  const std::uint32_t limit = std::clamp(request.limit, 1U, kMostBrowsed);
  const auto isWanted = [&](const JobOutline& job) {
    return passesFilters(job, state, request) && hasInName(job, request.name);
  };
  const auto consider = [&](const Job& job) {
    if (isWanted(outlineOf(job))) {
      Explanation why = explainBriefly(view.state(), job);
      reply.jobs.push_back(
          {summaryOf(job), std::move(why.reason), std::move(why.message),
           isOnDemand(job) ? resourcesOf(specOf(job).roles.front()) : gangResources(specOf(job))});
    }
  };
  JobId seen = std::min(request.before.value_or(cluster.lastJob + 1), cluster.lastJob + 1);
  if (state ? hasEnded(*state) : request.all) {
    for (JobId count = 0; count < kMostLookedUp && seen > 1 && reply.jobs.size() < limit; ++count) {
      if (!visitJob(view, --seen, consider)) {
        seen = startOfGap(view, seen);
        count += kLookUpsForGap;
      }
    }
  } else if (!state || view.state().index.jobsByState.at(static_cast<std::size_t>(*state)) > 0) {
    std::size_t scanned = 0;
    view.state().jobs.scanOutlinesBack(std::exchange(seen, 0), [&](const JobOutline& job) {
      // Only now is it known that there is a next page.
      if (++scanned > kMostScanned || reply.jobs.size() == limit) {
        seen = job.id + 1;
        return false;
      }
      if (isWanted(job)) {
        consider(view.state().job(job.id));
      }
      return true;
    });
  } else {
    seen = 0;
  }
  if (seen > 1) {
    reply.next = seen;
  }
  return reply;
}

}  // namespace rota
