#include <iostream>

#include "core/wording.h"
#include "plugins/formats/text.h"
#include "plugins/formats/yaml.h"
#include "tools/common/terminal.h"
#include "tools/rota/commands.h"
#include "tools/rota/connection.h"

namespace rota {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

struct InsightOptions : CommonOptions {
  JobId job = 0;
  std::optional<std::string> document;
};

// In JSON a raw tab, CR or LF is never inside a string, so these escapes keep its meaning.
void printDocument(std::string_view document) {
  if (document.starts_with(kByteOrderMark)) {
    document.remove_prefix(kByteOrderMark.size());
  }
  for (document = trimmed(document); !document.empty();) {
    const std::string_view run = document.substr(0, document.find_first_of("\t\r\n"));
    const std::string_view space = document.substr(run.size(), 1);
    std::cout << printable(run) << (space == "\r" ? "" : space);
    document.remove_prefix(run.size() + space.size());
  }
  std::cout << '\n';
}

int printInsight(const InsightOptions& options) {
  const std::string document = Client(briefly(options)).insight({.job = options.job}).document;
  if (document.empty()) {
    throw ProgramError(kExitFailed, concat("job ", options.job, " has no insight"),
                       concat("Store one with `rota insight ", options.job, " JSON`."));
  }
  printDocument(document);
  return kExitDone;
}

int store(const InsightOptions& options) {
  const std::string document =
      options.document == "-" ? loadDocument("-", "the insight from") : *options.document;
  // To the controller, that would be a read.
  if (document.empty()) {
    throw ProgramError(kExitUsage, "the insight is empty, which is not JSON",
                       "To clear it, store {} or null.");
  }
  Client(briefly(options)).insight({.job = options.job, .document = document});
  return kExitDone;
}

}  // namespace

Command insightCommand() {
  const auto options = std::make_shared<InsightOptions>();
  return {
      .name = "insight",
      .summary = "Store a JSON document with a job, or print it",
      .details =
          "A job has one, of up to 256 KiB, which each store replaces. It is for the job's\n"
          "owner and admins, and outlasts the job.",
      .flags = {jsonFlag(*options), homeFlag(*options)},
      .operands = {{"JOB", "The job's id", into(options->job, parseJobId)},
                   {"JSON", "The document to store; - is standard input", into(options->document),
                    Occurs::atMostOnce}},
      .examples = {R"(rota insight 12 '{"epoch": 3, "loss": 0.21}')",
                   R"(rota insight "$ROTA_JOB_ID" - < metrics.json)", "rota insight 12"},
      .run = [options] { return options->document ? store(*options) : printInsight(*options); }};
}

}  // namespace rota
