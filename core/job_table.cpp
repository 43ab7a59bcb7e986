#include "core/job_table.h"

#include <algorithm>
#include <atomic>
#include <iomanip>
#include <sstream>

#include "core/invariant.h"

namespace rota {
namespace {

template <typename T>
T& unshare(std::shared_ptr<T>& value) {
  if (value.use_count() > 1) {
    value = std::make_shared<T>(*value);
  }
  // Orders our writes after the reads of a copy that another thread has just let go.
  std::atomic_thread_fence(std::memory_order_acquire);
  return *value;
}

}  // namespace

const Job* JobTable::find(JobId id) const {
  const auto page = pages_.find(id / kPageSize);
  return page == pages_.end() ? nullptr : (*page->second)[id % kPageSize].get();
}

void JobTable::scan(JobId after, const std::function<bool(const Job&)>& visit) const {
  for (auto page = pages_.lower_bound(after / kPageSize); page != pages_.end(); ++page) {
    for (const auto& job : *page->second) {
      if (job && job->id > after && !visit(*job)) {
        return;
      }
    }
  }
}

void JobTable::scanBack(JobId before, const std::function<bool(const Job&)>& visit) const {
  for (auto page = std::make_reverse_iterator(pages_.upper_bound(before / kPageSize));
       page != pages_.rend(); ++page) {
    for (std::size_t slot = kPageSize; slot-- > 0;) {
      const auto& job = (*page->second)[slot];
      if (job && job->id < before && !visit(*job)) {
        return;
      }
    }
  }
}

JobTable::Page& JobTable::editPage(JobId id) {
  auto& page = pages_[id / kPageSize];
  if (!page) {
    page = std::make_shared<Page>();
  }
  return unshare(page);
}

Job& JobTable::insert(Job job) {
  auto& slot = editPage(job.id)[job.id % kPageSize];
  invariant(!slot, "the job is there already");
  slot = std::make_shared<Job>(std::move(job));
  ++size_;
  return *slot;
}

Job& JobTable::edit(JobId id) {
  invariant(find(id) != nullptr, "the job has ended, or was never submitted");
  return unshare(editPage(id)[id % kPageSize]);
}

Job JobTable::take(JobId id) {
  Job job = std::move(edit(id));
  Page& page = editPage(id);
  page[id % kPageSize].reset();
  if (std::ranges::none_of(page, [](const auto& slot) { return slot != nullptr; })) {
    pages_.erase(id / kPageSize);
  }
  --size_;
  return job;
}

std::string digestOf(const Snapshot& snapshot) {
  std::size_t digest = 0;
  const auto mix = [&digest](std::string record) {
    digest = std::hash<std::string>()(record.append(std::to_string(digest)));
  };
  mix(snapshot.cluster.pack());
  snapshot.jobs.scan(0, [&mix](const Job& job) {
    mix(job.pack());
    return true;
  });
  std::ostringstream text;
  text << std::hex << std::setfill('0') << std::setw(16) << digest;
  return text.str();
}

}  // namespace rota
