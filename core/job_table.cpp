#include "core/job_table.h"

#include <atomic>
#include <iomanip>
#include <sstream>

#include "core/codec.h"
#include "core/invariant.h"
#include "core/schema/records.capnp.h"
#include "core/wording.h"
#include "core/workers.h"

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

Job unpackJob(JobId id, std::string_view record) try {
  return Job::unpack(record);
} catch (const std::exception& error) {
  throw Corruption(concat("the snapshot is damaged at job ", id, ": ", error.what()));
}

}  // namespace

JobOutline outlineOf(const Job& job) {
  const Submission& submission = *job.submission;
  return {job.id, job.state, submission.owner, submission.spec.queue, submission.spec.name};
}

bool JobTable::staysUnpacked(const Job& job) {
  // An edit must not cost a long list of tasks.
  constexpr std::size_t kMostRanges = 16;
  return !job.gangs.empty() ||
         job.waitingTasks.size() + job.finishedTasks.size() + job.failedTasks.size() >
             kMostRanges ||
         (job.submission && isOnDemand(job));
}

const JobTable::Slot* JobTable::slotOf(JobId id) const {
  const auto page = pages_.find(id / kPageSize);
  const Slot* slot = page == pages_.end() ? nullptr : &page->second->slots[id % kPageSize];
  return slot == nullptr || slot->isEmpty() ? nullptr : slot;
}

const Job* JobTable::find(JobId id) const {
  const Slot* slot = slotOf(id);
  if (slot == nullptr || slot->job) {
    return slot == nullptr ? nullptr : slot->job.get();
  }
  auto found = found_.find(id);
  if (found == found_.end()) {
    found = found_.emplace(id, std::make_shared<Job>(unpackJob(id, slot->packed))).first;
  }
  return found->second.get();
}

void JobTable::scanSlots(JobId after, const std::function<bool(JobId, const Slot&)>& visit) const {
  for (auto page = pages_.lower_bound(after / kPageSize); page != pages_.end(); ++page) {
    for (JobId id = page->first * kPageSize; const Slot& slot : page->second->slots) {
      if (id > after && !slot.isEmpty() && !visit(id, slot)) {
        return;
      }
      ++id;
    }
  }
}

void JobTable::scan(JobId after, const Visit& visit) const {
  scanSlots(after, [&visit](JobId id, const Slot& slot) {
    return slot.job ? visit(*slot.job) : visit(unpackJob(id, slot.packed));
  });
}

bool JobTable::visitOutline(JobId id, const Slot& slot, const VisitOutline& visit) {
  if (slot.job) {
    return visit(outlineOf(*slot.job));
  }
  bool goesOn = false;
  codec::unpack(slot.packed, [&](capnp::MessageReader& message) {
    const auto job = message.getRoot<wire::Job>();
    const auto submission = job.getSubmission();
    const auto spec = submission.getSpec();
    goesOn = visit({id, static_cast<JobState>(job.getState()), codec::viewOf(submission.getOwner()),
                    codec::viewOf(spec.getQueue()), codec::viewOf(spec.getName())});
  });
  return goesOn;
}

void JobTable::scanOutlines(JobId after, const VisitOutline& visit) const {
  scanSlots(after, [&visit](JobId id, const Slot& slot) { return visitOutline(id, slot, visit); });
}

void JobTable::scanOutlinesBack(JobId before, const VisitOutline& visit) const {
  for (auto page = std::make_reverse_iterator(pages_.upper_bound(before / kPageSize));
       page != pages_.rend(); ++page) {
    for (JobId index = kPageSize; index-- > 0;) {
      const JobId id = page->first * kPageSize + index;
      const Slot& slot = page->second->slots[index];
      if (id < before && !slot.isEmpty() && !visitOutline(id, slot, visit)) {
        return;
      }
    }
  }
}

void JobTable::scanUnpacked(const std::function<void(const Job&)>& visit) const {
  for (const auto& [number, page] : pages_) {
    for (std::size_t index = 0; page->unpacked > 0 && index < kPageSize; ++index) {
      if (const auto& job = page->slots[index].job) {
        visit(*job);
      }
    }
  }
}

void JobTable::scanPacked(const std::function<void(JobId, std::string_view)>& visit) const {
  scanSlots(0, [&visit](JobId id, const Slot& slot) {
    slot.job ? visit(id, slot.job->pack()) : visit(id, slot.packed);
    return true;
  });
}

JobTable::Page& JobTable::editPage(JobId id) {
  // Most new jobs go to the last page.
  auto& page = pages_.try_emplace(pages_.end(), id / kPageSize)->second;
  if (!page) {
    page = std::make_shared<Page>();
  }
  return unshare(page);
}

JobTable::Slot& JobTable::addSlot(JobId id) {
  Page& page = editPage(id);
  Slot& slot = page.slots[id % kPageSize];
  invariant(slot.isEmpty(), "the job is there already");
  ++page.jobs;
  ++size_;
  return slot;
}

Job& JobTable::insert(Job job) {
  const JobId id = job.id;
  Slot& slot = addSlot(id);
  slot.job = std::make_shared<Job>(std::move(job));
  ++editPage(id).unpacked;
  edited_.push_back(id);
  return *slot.job;
}

void JobTable::insertPacked(JobId id, std::string_view record) {
  invariant(!record.empty(), "a job's record is empty");
  addSlot(id).packed = std::string(record);
}

Job& JobTable::edit(JobId id) {
  invariant(find(id) != nullptr, "the job has ended, or was never submitted");
  Page& page = editPage(id);
  Slot& slot = page.slots[id % kPageSize];
  if (!slot.job) {
    slot.job = std::move(found_.extract(id).mapped());
    std::string().swap(slot.packed);
    ++page.unpacked;
  }
  if (edited_.empty() || edited_.back() != id) {
    edited_.push_back(id);
  }
  return unshare(slot.job);
}

Job JobTable::take(JobId id) {
  Job job = std::move(edit(id));
  Page& page = editPage(id);
  page.slots[id % kPageSize].job.reset();
  --page.unpacked;
  if (--page.jobs == 0) {
    pages_.erase(id / kPageSize);
  }
  --size_;
  return job;
}

void JobTable::pack(JobId id) {
  const Slot* current = slotOf(id);
  if (current == nullptr || !current->job || staysUnpacked(*current->job)) {
    return;
  }
  Page& page = editPage(id);
  Slot& slot = page.slots[id % kPageSize];
  slot.packed = std::exchange(slot.job, nullptr)->pack();
  --page.unpacked;
}

void JobTable::settle(std::size_t kept) {
  for (; edited_.size() > kept; edited_.pop_front()) {
    pack(edited_.front());
  }
  // The scheduler asks for the same few again and again.
  if (found_.size() > 4 * kept) {
    found_.clear();
  }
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
