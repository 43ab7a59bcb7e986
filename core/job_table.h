#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "core/schema/records.h"

namespace rota {

/// What can be told of a packed job without unpacking it.
struct JobOutline {
  JobId id;
  JobState state;
  std::string_view owner;
  std::string_view queue;
  std::string_view name;
};

/// Lasts as long as the job.
JobOutline outlineOf(const Job& job);

/// Jobs by id. One that has no pods and has not changed of late is kept packed, in a tenth of the
/// room, and is unpacked when it is asked for.
///
/// A copy costs a pointer for every 64 jobs, shares the records, never changes, and may be read on
/// another thread: the original clones what is shared before it edits. Even reads of one table must
/// keep to one thread.
class JobTable {
 public:
  /// Each returns whether the scan goes on. What it is given lasts only for the call.
  using Visit = std::function<bool(const Job&)>;
  using VisitOutline = std::function<bool(const JobOutline&)>;

  static constexpr std::size_t kKeptUnpacked = 64;

  JobTable() = default;
  JobTable(const JobTable& other) : pages_(other.pages_), size_(other.size_) {}
  JobTable(JobTable&&) = default;
  JobTable& operator=(const JobTable& other) { return *this = JobTable(other); }
  JobTable& operator=(JobTable&&) = default;
  ~JobTable() = default;

  std::size_t size() const { return size_; }

  /// Valid until that job is edited, or settle() is called.
  const Job* find(JobId id) const;

  /// In order of id, from the first above `after`.
  void scan(JobId after, const Visit& visit) const;
  void scanOutlines(JobId after, const VisitOutline& visit) const;
  void scanOutlinesBack(JobId before, const VisitOutline& visit) const;

  /// Passes over the packed jobs, at no cost for them. Every job that has a gang is visited.
  void scanUnpacked(const std::function<void(const Job&)>& visit) const;

  /// Gives each job's record, as this or an earlier version has packed it.
  void scanPacked(const std::function<void(JobId, std::string_view)>& visit) const;

  Job& insert(Job job);

  /// `record` came from scanPacked(). If it is damaged, whatever unpacks it throws Corruption.
  void insertPacked(JobId id, std::string_view record);

  /// The job must exist. Earlier pointers to it may no longer be current.
  Job& edit(JobId id);
  Job take(JobId id);

  /// Packs the job of each edit before the last `kept`, even if it was edited again since, unless
  /// it staysUnpacked(). No pointer survives it.
  void settle(std::size_t kept = kKeptUnpacked);

  static bool staysUnpacked(const Job& job);

 private:
  static constexpr JobId kPageSize = 64;

  /// At most one of the two is set.
  struct Slot {
    std::shared_ptr<Job> job;
    std::string packed;
    bool isEmpty() const { return !job && packed.empty(); }
  };

  struct Page {
    std::array<Slot, kPageSize> slots;
    std::size_t jobs = 0;
    std::size_t unpacked = 0;
  };

  const Slot* slotOf(JobId id) const;
  Page& editPage(JobId id);
  Slot& addSlot(JobId id);
  void scanSlots(JobId after, const std::function<bool(JobId, const Slot&)>& visit) const;
  static bool visitOutline(JobId id, const Slot& slot, const VisitOutline& visit);
  void pack(JobId id);

  std::map<JobId, std::shared_ptr<Page>> pages_;
  std::size_t size_ = 0;

  std::deque<JobId> edited_;
  mutable std::map<JobId, std::shared_ptr<Job>> found_;  // Packed jobs that find() has unpacked.
};

/// The logged state at `cluster.position`.
struct Snapshot {
  Cluster cluster;
  JobTable jobs;
};

/// Equal for equal logged states, within one build. 16 hex digits.
std::string digestOf(const Snapshot& snapshot);

}  // namespace rota
