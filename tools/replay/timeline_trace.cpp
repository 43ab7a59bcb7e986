#include <ostream>

#include "plugins/formats/json.h"
#include "tools/replay/timeline.h"
#include "tools/replay/wording.h"

namespace rota {
namespace {

/// A process for the jobs and one for each node, with a thread for each lane.
class TraceWriter {
 public:
  TraceWriter(Micros start, std::ostream& out) : start_(start), out_(out) {}

  void beginProcess(const std::string& name) {
    ++process_;
    write("M", "process_name", concat(R"("args":{"name":)", jsonString(name), "}"));
    write("M", "process_sort_index", concat(R"("args":{"sort_index":)", process_, "}"));
  }

  void addThread(const std::string& name, const std::vector<Bar>& bars) {
    ++thread_;
    write("M", "thread_name", concat(R"("args":{"name":)", jsonString(name), "}"));
    for (const Bar& bar : bars) {
      std::vector<std::string> facts;
      facts.reserve(bar.facts.size());
      for (const auto& [key, value] : bar.facts) {
        facts.push_back(concat(jsonString(key), ":", jsonString(value)));
      }
      write("X", bar.label,
            concat(R"("ts":)", bar.from - start_, R"(,"dur":)", bar.to - bar.from, R"(,"args":{)",
                   joined(facts, ","), "}"));
    }
  }

 private:
  void write(const char* phase, const std::string& name, const std::string& rest) {
    out_ << std::exchange(separator_, ",\n")
         << printable(concat(R"({"ph":")", phase, R"(","name":)", jsonString(name), R"(,"pid":)",
                             process_, R"(,"tid":)", thread_, ",", rest, "}"));
  }

  Micros start_;
  std::ostream& out_;
  const char* separator_ = "\n";
  std::uint64_t process_ = 0;

  // Perfetto takes a thread with its process's number for the main one.
  std::uint64_t thread_ = 1'000'000;
};

}  // namespace

void writeTrace(const Timeline& timeline, std::ostream& out) {
  out << R"({"otherData":{"start":")" << formatRfc3339(timeline.from.time)
      << R"("},"traceEvents":[)";
  TraceWriter trace(timeline.from.time, out);
  trace.beginProcess("jobs");
  for (const Row& job : timeline.jobs) {
    trace.addThread("job " + job.name, job.lanes.at(0));
  }
  for (const Row& node : timeline.nodes) {
    trace.beginProcess("node " + node.name);
    trace.addThread("state", node.outages);
    for (const std::vector<Bar>& lane : node.lanes) {
      trace.addThread("pods", lane);
    }
  }
  out << "\n]}\n";
}

}  // namespace rota
