#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>

#include "core/schema/records.h"

namespace rota {

/// Jobs by id. A copy costs a pointer for every 64 jobs, shares the records, never changes, and
/// may be read on another thread: the original clones what is shared before it edits.
class JobTable {
 public:
  std::size_t size() const { return size_; }
  const Job* find(JobId id) const;

  /// Visits the jobs above `after`, in order of id, until `visit` returns false.
  void scan(JobId after, const std::function<bool(const Job&)>& visit) const;

  /// The same for those below `before`, from the highest.
  void scanBack(JobId before, const std::function<bool(const Job&)>& visit) const;

  Job& insert(Job job);

  /// The job must exist. Earlier pointers to it may no longer be current.
  Job& edit(JobId id);
  Job take(JobId id);

 private:
  static constexpr JobId kPageSize = 64;
  using Page = std::array<std::shared_ptr<Job>, kPageSize>;

  Page& editPage(JobId id);

  std::map<JobId, std::shared_ptr<Page>> pages_;
  std::size_t size_ = 0;
};

/// The logged state at `cluster.position`.
struct Snapshot {
  Cluster cluster;
  JobTable jobs;
};

/// Equal for equal logged states, within one build. 16 hex digits.
std::string digestOf(const Snapshot& snapshot);

}  // namespace rota
