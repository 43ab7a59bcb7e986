#pragma once

// What the tests of job files and manifests share.

#include <gtest/gtest.h>

#include <algorithm>

#include "core/spec.h"
#include "core/wording.h"
#include "plugins/formats/job_file.h"
#include "plugins/formats/json.h"

namespace rota::reading {

using Texts = std::vector<std::string>;

/// Of a file called "f". Whatever is read must read back from what --dry-run prints.
inline ReadJob jobOf(const std::string& text, bool onHost = false) {
  ReadJob job = readJobWithNotes({.fileName = "f", .text = text, .onHost = onHost});
  EXPECT_EQ(toJson(readJob({.text = toJson(job.spec)})), toJson(job.spec));
  return job;
}

inline JobSpec specOf(const std::string& text) { return jobOf(text).spec; }

inline std::string errorOf(const std::string& text) {
  try {
    return "accepted as " + toJson(specOf(text));
  } catch (const FileError& error) {
    return error.what();
  }
}

inline testing::AssertionResult begins(const std::string& text, const std::string& start) {
  return testing::AssertionResult(text.starts_with(start)) << text << "\nshould begin\n" << start;
}

inline std::string swapped(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

/// FILE:LINE: FIELD of each warning.
inline Texts placesIn(const ReadJob& job) {
  Texts places;
  for (const std::string& warning : job.warnings) {
    places.push_back(warning.substr(0, warning.find(": ", warning.find(": ") + 1)));
  }
  return places;
}

/// 1 launcher (nothing); 2 worker daemon (cpu 1)
inline std::string rolesIn(const JobSpec& spec) {
  Texts roles;
  for (const Role& role : spec.roles) {
    const Resources& resources = resourcesOf(role);
    roles.push_back(concat(role.replicas, " ", role.name, role.daemon ? " daemon (" : " (",
                           resources == Resources() ? "nothing" : formatResources(resources), ")"));
  }
  return joined(roles, "; ");
}

/// By path, and without those that a framework adds.
inline std::vector<Mount> mountsIn(const JobSpec& spec) {
  std::vector<Mount> mounts = spec.mounts;
  std::erase_if(mounts, [](const Mount& mount) { return mount.optional; });
  std::ranges::sort(mounts, {}, &Mount::path);
  return mounts;
}

}  // namespace rota::reading
