#include "plugins/local/common/endpoint_reports.h"

#include <capnp/serialize-packed.h>

#include <algorithm>

#include "core/codec.h"
#include "core/schema/launch.codec.h"

namespace rota::local {
namespace {

constexpr std::size_t kLongestReport = 512;

/// Never within a character.
void clipProblem(std::string& problem) {
  if (problem.size() > kLongestReport) {
    std::size_t size = kLongestReport;
    while (size > 0 && (static_cast<unsigned char>(problem[size]) & 0xC0) == 0x80) {
      --size;
    }
    problem.resize(size);
    problem += "...";
  }
}

}  // namespace

std::vector<EndpointReport> reportsIn(std::string_view record) {
  kj::ArrayInputStream input(codec::asData(record));
  capnp::PackedMessageReader message(input, {.traversalLimitInWords = kLongestReports / 8});
  return decode(message.getRoot<wire::FoundAttempt>()).endpoints;
}

std::vector<EndpointReport> reportsFor(const PodAccess& access,
                                       const std::vector<EndpointReport>& told) {
  std::vector<EndpointReport> kept;
  for (const EndpointSpec& spec : access.endpoints) {
    const auto report = std::ranges::find(told, spec.name, &EndpointReport::name);
    if (report != told.end()) {
      clipProblem(kept.emplace_back(*report).problem);
    }
  }
  return kept;
}

}  // namespace rota::local
