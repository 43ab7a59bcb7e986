#include "tools/rota/output_printer.h"

#include "core/wording.h"
#include "plugins/formats/json.h"
#include "tools/common/terminal.h"

namespace rota {
namespace {

// A pod that never writes a newline must not fill this process's memory.
constexpr std::size_t kLongestLine = std::size_t{1} << 20U;

std::string jsonPrefix(const AttemptKey& key) {
  return concat(R"({"job":)", key.job, R"(,"task":)", key.task, R"(,"pod":)",
                jsonString(podName(key.role, key.index)), R"(,"attempt":)", key.attempt);
}

}  // namespace

OutputPrinter::OutputPrinter(const AttemptKey& key, const std::string& label, OutputStyle style,
                             std::ostream& out, std::ostream& err)
    : prefix_(style == OutputStyle::json ? jsonPrefix(key) : "[" + label + "] "),
      style_(style),
      out_{"stdout", &out},
      err_{"stderr", style == OutputStyle::json ? &out : &err} {}

void OutputPrinter::print(const OutputChunk& chunk) {
  print(out_, chunk.out);
  print(err_, chunk.err);
}

void OutputPrinter::finish() {
  for (Stream* stream : {&out_, &err_}) {
    if (!stream->partialLine.empty()) {
      printLine(*stream);
      stream->target->flush();
    }
  }
}

void OutputPrinter::print(Stream& stream, std::string_view bytes) {
  if (style_ == OutputStyle::raw) {
    *stream.target << bytes << std::flush;
    return;
  }
  while (!bytes.empty()) {
    const std::size_t newline = bytes.find('\n');
    const std::size_t size = newline == std::string_view::npos ? bytes.size() : newline + 1;
    stream.partialLine += bytes.substr(0, size);
    bytes.remove_prefix(size);
    if (stream.partialLine.ends_with('\n') || stream.partialLine.size() >= kLongestLine) {
      printLine(stream);
    }
  }
  stream.target->flush();
}

void OutputPrinter::printLine(Stream& stream) {
  const std::string& line = stream.partialLine;
  *stream.target << (style_ == OutputStyle::json
                         ? concat(prefix_, R"(,"stream":")", stream.name, R"(","text":)",
                                  printable(jsonString(line)), "}\n")
                         : concat(prefix_, line, line.ends_with('\n') ? "" : "\n"));
  stream.partialLine.clear();
}

}  // namespace rota
