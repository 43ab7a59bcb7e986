#pragma once

// What the command line asks. The parsers throw std::invalid_argument.

#include "core/schema/config.h"

namespace rota::what_if {

struct QuotaChange {
  std::string text;
  std::string queue;
  Quota quota{};
};

/// [QUEUE:]gpu=16,cpu=64 or [QUEUE:]none
QuotaChange parseQuotaChange(const std::string& text);

/// 42 or 42-51
std::pair<std::uint64_t, std::uint64_t> parseSeeds(const std::string& text);

/// For "default" or a list with commas. `baselines` names what else `text` could have been.
/// Throws ProgramError.
std::vector<std::string> policiesNamed(const std::string& text, std::string_view baselines);

struct Question {
  std::string source;
  std::string trace;
  std::vector<std::string> policies;
  std::vector<std::int64_t> nodes;
  std::vector<QuotaChange> quotas;
  std::optional<std::int64_t> gpusPerNode;
  std::optional<std::int64_t> cpusPerNode;
  std::string nodeList;
  std::optional<std::pair<std::uint64_t, std::uint64_t>> seeds;
  bool json = false;
};

}  // namespace rota::what_if
