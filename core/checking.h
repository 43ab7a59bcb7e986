#pragma once

// The checks that specs, configs and nodes share. Each stops at the first thing that is wrong.

#include <algorithm>
#include <functional>

#include "core/spec.h"

namespace rota::checking {

inline constexpr std::size_t kMaxName = 256;
inline constexpr std::size_t kMaxPath = 4095;

using Path = std::vector<std::string>;
Path operator/(Path path, std::string field);

/// Runs checks, and returns what one of them rejected.
std::optional<SpecProblem> firstProblem(const std::function<void()>& checks);
[[noreturn]] void reject(Path field, std::string message);

bool isWord(const std::string& text, std::string_view punctuation);
void checkText(const std::string& text, std::size_t longest, const Path& field);
void checkName(const std::string& name, const Path& field);
void checkDuration(Micros duration, Micros shortest, const Path& field);
void checkAmount(std::int64_t amount, const Path& field);
void checkCommand(const std::vector<std::string>& command, const Path& field);
void checkVariables(const std::vector<Variable>& env, const Path& field);

/// Rejects a name that is given twice.
template <typename Named>
void sortByName(std::vector<Named>& items, const Path& field) {
  std::ranges::sort(items, {}, &Named::name);
  const auto twice = std::ranges::adjacent_find(items, {}, &Named::name);
  if (twice != items.end()) {
    reject(field / twice->name, "is given twice");
  }
}

// These also sort.
void resolveVariables(std::vector<Variable>& env, const Path& field);
void resolveLabels(std::vector<Variable>& labels, const Path& field);
void resolveNames(std::vector<std::string>& names, const Path& field);
void resolveCustom(std::vector<Amount>& custom, const Path& field);

}  // namespace rota::checking
