#pragma once

#include <deque>

#include "core/schema/config.h"

namespace rota::sim {

/// One command of a story: plain words, then NAME=VALUE options. Each is taken once. Whatever is
/// wrong or left over throws, so that a slip of the pen cannot pass for a test.
class Words {
 public:
  explicit Words(const std::string& line);

  bool hasWord() const { return !words_.empty(); }
  std::string word();
  std::optional<std::string> option(const std::string& name);

  /// The options that are left, in their order.
  std::vector<Variable> rest() { return std::exchange(options_, {}); }
  void requireAllTaken() const;

 private:
  std::deque<std::string> words_;
  std::vector<Variable> options_;
};

/// A whole number, with one of the units ms, s, m, h and Gi or none.
std::int64_t numberOf(const std::string& text);

/// Sets the amount that an option such as cpus=2 or fpga=1 names.
void setAmount(Resources& resources, const Variable& option);

QueueRules rulesFrom(Words& words);
void setSettings(Config& config, Words& words);

/// `role=NAME` begins a role, to which the role fields after it belong.
JobSpec specFrom(const std::string& name, const std::vector<Variable>& options);

/// ssh, jupyter, NAME or NAME:PORT
EndpointSpec endpointOf(const std::string& text);

}  // namespace rota::sim
