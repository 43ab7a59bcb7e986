#include "tools/replay/export_file.h"

#include <istream>
#include <ostream>

#include "core/apply.h"
#include "core/replay.h"
#include "core/version.h"
#include "plugins/formats/json.h"
#include "plugins/formats/text.h"
#include "tools/common/terminal.h"
#include "tools/replay/masking.h"
#include "tools/replay/progress.h"
#include "tools/replay/schema/answers.h"

namespace rota {
namespace {

constexpr std::uint32_t kExportFormat = 1;

ExportHeader headerIn(std::string_view line) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (line.starts_with(kByteOrderMark)) {
    line.remove_prefix(kByteOrderMark.size());
  }
  if (line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff")) {
    throw std::invalid_argument("it is saved as UTF-16, and must be UTF-8");
  }
  if (line.find("\"rotaExport\"") == std::string_view::npos) {
    throw std::invalid_argument("it is not the first line of a `rota-replay export`");
  }
  auto header = fromJson<ExportHeader>(line);
  if (header.rotaExport > kExportFormat) {
    throw std::invalid_argument(concat("Rota ", header.version, " wrote it in format ",
                                       header.rotaExport, ", and this one reads up to format ",
                                       kExportFormat));
  }
  return header;
}

}  // namespace

void writeExport(const History& history, Position end, bool masked, std::ostream& out) {
  const Position start = history.start();
  const State state = replay(history, start).state;
  out << toJson(
             ExportHeader{kExportFormat, version(), end - start, masked, start, state.jobs.size()})
      << '\n';
  Masker masker;
  const auto write = [&](const auto& record) {
    out << printable(masked ? toJson(masker.mask(record)) : toJson(record)) << '\n';
    return out.good();
  };
  if (start > 0) {
    write(state.cluster);
    state.jobs.scan(0, write);
  }
  if (end > start) {
    history.scanEvents(start, std::nullopt,
                       [&](const Event& event) { return write(event) && event.position < end; });
  }
}

ExportedLog::ExportedLog(std::istream& lines, std::uint64_t bytes) {
  Progress progress("reading", 0, bytes);
  std::optional<ExportHeader> header;
  std::uint64_t number = 0;
  std::uint64_t read = 0;
  for (std::string line; std::getline(lines, line); progress.reached(read += line.size() + 1)) {
    ++number;
    try {
      if (trimmed(line).empty()) {
        continue;
      }
      if (header) {
        add(*header, line);
      } else {
        header = headerIn(line);
      }
    } catch (const std::invalid_argument& error) {
      const bool isCut = header && lines.eof() && !isJson(line);
      throw std::invalid_argument(
          concat("line ", number, ": ", isCut ? "the file is cut short" : error.what()));
    }
  }
  if (!header) {
    throw std::invalid_argument("it is empty");
  }
  if (start() != header->start || start_.jobs.size() != header->jobs) {
    throw std::invalid_argument("it is cut short: it lacks some of the state at its start");
  }
  if (events_.size() != header->events) {
    throw std::invalid_argument(concat(events_.size() < header->events ? "it is cut short: " : "",
                                       "it has ", counted(events_.size(), "event"),
                                       ", and its first line says ", header->events));
  }
}

void ExportedLog::add(const ExportHeader& header, std::string_view line) {
  if (start() != header.start) {
    start_.cluster = fromJson<Cluster>(line);
    if (start() != header.start) {
      throw std::invalid_argument(concat("it is not the state at position ", header.start));
    }
  } else if (start_.jobs.size() < header.jobs) {
    Job job = fromJson<Job>(line);
    if (!job.submission || job.id > start_.cluster.lastJob || start_.jobs.find(job.id) != nullptr) {
      throw std::invalid_argument("it is not another job of the state at the start");
    }
    start_.jobs.insert(std::move(job));
  } else {
    addEvent(line);
  }
}

std::optional<Snapshot> ExportedLog::snapshotAtOrBefore(Position position) const {
  return start() > 0 && position >= start() ? std::optional(start_) : std::nullopt;
}

void ExportedLog::addEvent(std::string_view line) {
  std::string bytes = packedFromJson(&Event::schema, line);
  const Event event = Event::unpack(bytes);
  if (event.position != end() + 1) {
    throw std::invalid_argument(
        concat("event ", end() + 1, " is missing, and ", event.position, " is in its place"));
  }
  events_.push_back({event.job, std::move(bytes)});
}

void ExportedLog::scanEvents(Position after, std::optional<JobId> job,
                             const std::function<bool(Event&&)>& visit) const {
  for (Position index = std::max(after, start()) - start(); index < events_.size(); ++index) {
    const PackedEvent& event = events_[index];
    if ((!job || event.job == job) && !visit(Event::unpack(event.bytes))) {
      return;
    }
  }
}

const ExportedLog::Ended& ExportedLog::ended() const {
  if (!ended_) {
    Ended all;
    State state(start_);
    scanEvents(0, std::nullopt, [&](const Event& event) {
      Departures departures;
      apply(state, event, departures);
      for (const Shared<Job>& job : departures.jobs) {
        all.jobs[job->id] = job;
      }
      for (auto& [job, gang] : departures.tasks) {
        const TaskId task = gang.task;
        all.tasks[{job, task}] = std::move(gang);
      }
      return true;
    });
    ended_ = std::move(all);
  }
  return *ended_;
}

std::optional<Job> ExportedLog::archivedJob(JobId id) const {
  const auto found = ended().jobs.find(id);
  return found == ended().jobs.end() ? std::nullopt : std::optional(*found->second);
}

void ExportedLog::scanArchive(JobId after, const std::function<bool(const Job&)>& visit) const {
  const auto& jobs = ended().jobs;
  for (auto job = jobs.upper_bound(after); job != jobs.end() && visit(*job->second);) {
    ++job;
  }
}

std::optional<Gang> ExportedLog::archivedTask(JobId job, TaskId task) const {
  const auto found = ended().tasks.find({job, task});
  return found == ended().tasks.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace rota
