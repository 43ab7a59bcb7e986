#include "tools/replay/export_file.h"

#include <istream>
#include <ostream>

#include "core/apply.h"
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
  out << toJson(ExportHeader{kExportFormat, version(), end, masked}) << '\n';
  Masker masker;
  if (end > 0) {
    history.scanEvents(0, std::nullopt, [&](const Event& event) {
      out << printable(masked ? toJson(masker.mask(event)) : toJson(event)) << '\n';
      return out.good() && event.position < end;
    });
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
        add(line);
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
  if (end() != header->events) {
    throw std::invalid_argument(concat(end() < header->events ? "it is cut short: " : "", "it has ",
                                       counted(end(), "event"), ", and its first line says ",
                                       header->events));
  }
}

void ExportedLog::add(std::string_view line) {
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
  for (Position index = after; index < end(); ++index) {
    const PackedEvent& event = events_[index];
    if ((!job || event.job == job) && !visit(Event::unpack(event.bytes))) {
      return;
    }
  }
}

const ExportedLog::Ended& ExportedLog::ended() const {
  if (!ended_) {
    Ended all;
    State state;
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
