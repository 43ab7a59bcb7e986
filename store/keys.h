#pragma once

// The database's keys. Numbers are big-endian, so that keys sort as their numbers do.

#include "core/invariant.h"
#include "core/record.h"

namespace rota::store {

inline constexpr std::size_t kNumberSize = sizeof(std::uint64_t);

inline std::string encodeNumber(std::uint64_t number) {
  std::string bytes(kNumberSize, '\0');
  for (std::size_t i = kNumberSize; i-- > 0; number >>= 8U) {
    bytes[i] = static_cast<char>(number);
  }
  return bytes;
}

/// Of the first eight bytes.
inline std::uint64_t decodeNumber(std::string_view bytes) {
  invariant(bytes.size() >= kNumberSize, "a stored number is cut short");
  std::uint64_t number = 0;
  for (const char byte : bytes.substr(0, kNumberSize)) {
    number = number << 8U | static_cast<unsigned char>(byte);
  }
  return number;
}

/// No two pairs of arguments give the same bytes.
inline std::string ownedBy(const std::string& owner, std::string_view bytes) {
  return (encodeNumber(owner.size()) + owner).append(bytes);
}

// The default column family. One holds all of these, so that they share one small memtable.

inline constexpr const char* kArchivedJobs = "a";
inline constexpr const char* kEvents = "e";
inline constexpr const char* kJobEvents = "j";
inline constexpr const char* kRequests = "r";
inline constexpr const char* kArchivedTasks = "t";

// Holds History::start(), unless that is 0.
inline constexpr const char* kStartKey = "s";

inline std::string archivedJobKey(JobId job) { return kArchivedJobs + encodeNumber(job); }
inline std::string eventKey(Position position) { return kEvents + encodeNumber(position); }
inline std::string jobEventsPrefix(JobId job) { return kJobEvents + encodeNumber(job); }
inline std::string jobEventKey(JobId job, Position position) {
  return jobEventsPrefix(job) + encodeNumber(position);
}
inline std::string requestKey(const std::string& owner, const std::string& key) {
  return kRequests + ownedBy(owner, key);
}
inline std::string archivedTaskKey(JobId job, TaskId task) {
  return kArchivedTasks + encodeNumber(job) + encodeNumber(task);
}

// The column family of secrets.

inline constexpr const char* kSecretsFamily = "secrets";
inline constexpr const char* kHmacKey = "k";
inline constexpr const char* kSecrets = "s";

inline std::string secretKey(const std::string& reference) { return kSecrets + reference; }

}  // namespace rota::store
