#include "core/checking.h"

#include <algorithm>

#include "core/config.h"
#include "core/wording.h"

namespace rota::checking {
namespace {

constexpr Micros kMaxDuration = kSecond * 86'400 * 3650;
constexpr std::size_t kMaxCustomResources = 64;
constexpr std::size_t kMaxLabels = 64;
constexpr std::size_t kMaxNames = 10'000;

// Linux starts no program with a longer argument or variable, or with twice this in all.
constexpr std::size_t kMaxArgument = 128 * 1024 - 1;
constexpr std::size_t kMaxArguments = std::size_t{1024} * 1024;

// Small enough that the sum over a job's pods cannot overflow.
constexpr std::int64_t kMaxAmount = std::int64_t{1} << 46;

/// Unwinds to firstProblem().
struct Rejected : std::exception {
  explicit Rejected(SpecProblem why) : problem(std::move(why)) {}
  SpecProblem problem;
};

}  // namespace

std::optional<SpecProblem> firstProblem(const std::function<void()>& checks) {
  try {
    checks();
    return std::nullopt;
  } catch (const Rejected& rejected) {
    return rejected.problem;
  }
}

Path operator/(Path path, std::string field) {
  path.push_back(std::move(field));
  return path;
}

void reject(Path field, std::string message) {
  throw Rejected({std::move(field), std::move(message)});
}

void checkText(const std::string& text, std::size_t longest, const Path& field) {
  if (text.size() > longest) {
    reject(field, concat("is ", text.size(), " bytes long, and the limit is ", longest));
  }
  if (text.find('\0') != std::string::npos) {
    reject(field, "holds a NUL character");
  }
}

bool isWord(const std::string& text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [punctuation](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           punctuation.find(c) != std::string_view::npos;
  });
}

void checkDuration(Micros duration, Micros shortest, const Path& field) {
  if (duration < shortest || duration > kMaxDuration) {
    reject(field,
           concat("must be from ", formatDuration(shortest), " to ", formatDuration(kMaxDuration)));
  }
}

void checkVariables(const std::vector<Variable>& env, const Path& field) {
  std::size_t total = 0;
  for (const auto& [name, value] : env) {
    if (name.empty() || name.find_first_of(std::string_view("=\0", 2)) != std::string::npos) {
      reject(field / name, "a variable's name cannot be empty, or hold = or a NUL character");
    }
    if (name.size() + value.size() >= kMaxArgument) {
      reject(field / name.substr(0, kMaxName), "a variable can be at most 128Ki long");
    }
    if (value.find('\0') != std::string::npos) {
      reject(field / name, "holds a NUL character");
    }
    total += name.size() + value.size() + 2;
  }
  if (total > kMaxArguments) {
    reject(field, concat("is ", formatBytes(static_cast<std::int64_t>(total)),
                         " in all, and the limit is 1Mi"));
  }
}

void resolveVariables(std::vector<Variable>& env, const Path& field) {
  checkVariables(env, field);
  sortByName(env, field);
}

void checkName(const std::string& name, const Path& field) {
  if (const auto problem = problemWithName(name)) {
    reject(field, *problem);
  }
}

void checkAmount(std::int64_t amount, const Path& field) {
  if (amount < 0 || amount > kMaxAmount) {
    reject(field, amount < 0 ? "cannot be negative" : "is more than any node can have");
  }
}

void checkCommand(const std::vector<std::string>& command, const Path& field) {
  if (command.empty() || command.front().empty()) {
    reject(field, "must name a program");
  }
  std::size_t total = 0;
  for (const std::string& argument : command) {
    checkText(argument, kMaxArgument, field);
    total += argument.size() + 1;
  }
  if (total > kMaxArguments) {
    reject(field, "is longer than 1Mi");
  }
}

void resolveLabels(std::vector<Variable>& labels, const Path& field) {
  if (labels.size() > kMaxLabels) {
    reject(field, concat("has more than ", kMaxLabels, " labels"));
  }
  for (const auto& [name, value] : labels) {
    checkName(name, field / name.substr(0, kMaxName));
    checkText(value, kMaxName, field / name);
  }
  sortByName(labels, field);
}

void resolveNames(std::vector<std::string>& names, const Path& field) {
  if (names.size() > kMaxNames) {
    reject(field, concat("has more than ", kMaxNames, " names"));
  }
  for (const std::string& name : names) {
    checkName(name, field);
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
}

void resolveCustom(std::vector<Amount>& custom, const Path& field) {
  if (custom.size() > kMaxCustomResources) {
    reject(field, concat("names more than ", kMaxCustomResources, " custom resources"));
  }
  for (const auto& [name, count] : custom) {
    if (const auto problem = problemWithResourceName(name)) {
      reject(field / name.substr(0, kMaxName), *problem);
    }
    checkAmount(count, field / name);
  }
  sortByName(custom, field);
}

}  // namespace rota::checking
