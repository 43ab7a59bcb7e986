#include "rpc/server/insight.h"

#include <nlohmann/json.hpp>

#include "core/intake.h"
#include "core/wording.h"

namespace rota {
namespace {

// The programs that read a document may well recurse.
constexpr int kMaxDepth = 64;

/// Builds no tree, so a document costs only the time to read it.
class JsonChecker final : public nlohmann::json::json_sax_t {
 public:
  const std::string& problem() const { return problem_; }

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool key(string_t& /*name*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return descend(1); }
  bool start_array(std::size_t /*size*/) override { return descend(1); }
  bool end_object() override { return descend(-1); }
  bool end_array() override { return descend(-1); }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    // Without the library's code in front, and the token, of any length, behind.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    cause = cause.substr(0, std::min(cause.find("; last read"), cause.find(" parsing '")));
    problem_ = concat("is not JSON: ", cause);
    return false;
  }

 private:
  bool descend(int levels) {
    depth_ += levels;
    if (depth_ > kMaxDepth) {
      problem_ = concat("is nested deeper than the limit of ", kMaxDepth, " levels");
    }
    return problem_.empty();
  }

  int depth_ = 0;
  std::string problem_;
};

std::string problemWith(const std::string& document) {
  if (document.size() > kMaxInsight) {
    return "is larger than the limit of 256 KiB";
  }
  // The parser would take it for the end.
  if (document.find('\0') != std::string::npos) {
    return "is not JSON: it holds a NUL character, as UTF-16 does";
  }
  JsonChecker checker;
  nlohmann::json::sax_parse(document, &checker);
  return checker.problem();
}

}  // namespace

std::optional<Refusal> refuseInsight(const Engine& engine, const Caller& caller,
                                     const InsightRequest& request) {
  const FoundJob job = engine.find(request.job);
  if (!job) {
    return noSuchJob(request.job);
  }
  if (request.document.empty()) {
    return refuseStranger(caller, *job, "read its insight");
  }
  if (auto refusal = refuseStranger(caller, *job, "set its insight")) {
    return refusal;
  }
  if (const std::string problem = problemWith(request.document); !problem.empty()) {
    return Refusal{RefusalKind::invalid, "the insight " + problem};
  }
  return std::nullopt;
}

}  // namespace rota
