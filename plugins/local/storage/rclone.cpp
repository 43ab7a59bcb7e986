#include "plugins/local/storage/rclone.h"

#include <algorithm>
#include <array>
#include <set>

#include "core/wording.h"

namespace rota::local {
namespace {

/// All that it takes from the pod's variables. RCLONE_DUMP, for one, would print credentials.
constexpr std::array<std::string_view, 9> kNetworkVariables{
    "HOME",        "HTTP_PROXY", "HTTPS_PROXY",   "NO_PROXY",    "http_proxy",
    "https_proxy", "no_proxy",   "SSL_CERT_FILE", "SSL_CERT_DIR"};

/// A shorter value hides nothing, and is part of too many words.
constexpr std::size_t kShortestHidden = 4;

constexpr std::string_view kStamp = "0000/00/00 00:00:00 ";

bool beginsEntry(std::string_view line) {
  return std::ranges::equal(line.substr(0, kStamp.size()), kStamp, [](char seen, char shape) {
    return shape == '0' ? seen >= '0' && seen <= '9' : seen == shape;
  });
}

/// A URL may hold a password or a signature, in an encoding that its setting does not have.
void hideUrls(std::string& text) {
  for (std::size_t at = 0; (at = text.find("://", at)) != std::string::npos; at += 3) {
    text.replace(at + 3, text.find_first_of(" \"", at) - at - 3, "...");
  }
}

}  // namespace

Rclone::Rclone(const Launch& launch, const std::vector<std::string>& places, const Path& scratch)
    : env_{"PATH=" + (scratch / "bin").string() + ":/usr/local/bin:/usr/bin:/bin"},
      scratch_(scratch) {
  std::set<std::string> names;
  for (const std::string& place : places) {
    if (!place.starts_with('/')) {
      names.insert(place.substr(0, place.find(':')));
    }
  }
  std::string config;
  for (const std::string& name : names) {
    const auto secret = std::ranges::find(launch.secrets, name, &StoreSecret::name);
    if (secret == launch.secrets.end()) {
      throw std::runtime_error(concat("there is no secret \"", name, "\""));
    }
    config += concat("[", name, "]\n");
    for (const auto& [key, value] : secret->settings) {
      if ((key + value).find_first_of("\r\n") != std::string::npos) {
        throw std::runtime_error(
            concat("the setting \"", onOneLine(key), "\" of \"", name, "\" has a line break"));
      }
      // Between backticks, rclone takes a value as it is.
      config += concat(key, " = `", value, "`\n");
      if (key != "type" && value.size() >= kShortestHidden) {
        values_.push_back(value);
      }
    }
  }
  config_ = memoryFile(config);
  // The longest first, since one may be part of another.
  std::ranges::sort(values_, std::greater(), &std::string::size);
  for (const Variable& variable : launch.env) {
    if (std::ranges::count(kNetworkVariables, variable.name) > 0) {
      env_.push_back(variable.name + "=" + variable.value);
    }
  }
}

Tool::Call Rclone::call(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), {concat("--config=/proc/self/fd/", Tool::kFirstPassed),
                                       "--cache-dir=" + scratch_.string()});
  return {findTool("rclone"), std::move(arguments), env_, {config_.get()}};
}

std::string Rclone::lastError(std::string_view log) const {
  // Azure's errors go on, after these lines, with the whole request.
  constexpr int kMostLines = 3;
  std::string entry;
  int lines = 0;
  for (std::string_view line : split(log, '\n')) {
    if (beginsEntry(line)) {
      entry = line.substr(kStamp.size());
      lines = 1;
    } else if (++lines <= kMostLines) {
      entry += concat(" ", line);
    }
  }
  for (const std::string& value : values_) {
    for (std::size_t at = 0; (at = entry.find(value, at)) != std::string::npos;) {
      // What follows a URL's beginning is hidden with it.
      const std::string_view mask = value.find("://") != std::string::npos ? "url://" : "***";
      entry.replace(at, value.size(), mask);
      at += mask.size();
    }
  }
  entry = onOneLine(entry);
  hideUrls(entry);
  return entry.empty() ? "" : "rclone: " + entry;
}

std::string Rclone::whyFailed(const Tool& tool) const {
  const std::string said = lastError(tool.log());
  return said.empty() || tool.wasKilled() ? tool.howItEnded() : said;
}

}  // namespace rota::local
