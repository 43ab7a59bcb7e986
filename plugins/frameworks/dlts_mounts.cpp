#include "plugins/frameworks/dlts_mounts.h"

#include <algorithm>

#include "core/kubernetes.h"
#include "core/wording.h"
#include "plugins/frameworks/shaping.h"

namespace rota::frameworks {
namespace {

const std::string kHomeMount = "/home/{user}";

void checkRelative(const std::string& path, const std::string& name) {
  constexpr std::size_t kLongest = 1024;
  checking::checkText(path, kLongest, {"dlts", name});
  if (path.starts_with('/') || path.find("..") != std::string::npos) {
    checking::reject({"dlts", name}, "cannot begin with a slash, or hold \"..\"");
  }
}

/// Without the empty parts and dots of a path such as "./".
std::string tidied(std::string_view path) {
  Names parts;
  while (!path.empty()) {
    const std::string_view part = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), part.size() + 1));
    if (!part.empty() && part != ".") {
      parts.emplace_back(part);
    }
  }
  return joined(parts, "/");
}

std::vector<Mount> sharedFolders(const DltsOptions& settings, const std::string& user,
                                 const std::string& job) {
  const auto folder = [](const std::string& path, const char* volume, const std::string& below) {
    const std::string subPath = tidied(below);
    return Mount{.path = path,
                 .volume = volume,
                 .subPath = subPath,
                 .create = !subPath.empty(),
                 .optional = true};
  };
  return {folder("/data", "storage", settings.dataPath),
          folder("/job", "work",
                 tidied(settings.jobPath).empty() ? concat(user, "/jobs/", job) : settings.jobPath),
          folder("/work", "work", concat(user, "/", settings.workPath))};
}

/// YYMMDD, in UTC.
std::string dateOf(Micros time) {
  std::int64_t day = std::max<Micros>(time, 0) / (86'400 * kSecond);
  int year = 1970;
  int month = 1;
  const auto daysInMonth = [&] {
    const bool isLeap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return month == 2 ? 28 + (isLeap ? 1 : 0) : 30 + (month + month / 8) % 2;
  };
  while (day >= daysInMonth()) {
    day -= daysInMonth();
    year += month / 12;
    month = month % 12 + 1;
  }
  return concat(1'000'000 + year % 100 * 10'000 + month * 100 + day + 1).substr(1);
}

PodMount* mountAt(PodSetup& pod, const std::string& path) {
  const auto mount = std::ranges::find(pod.mounts, path, &PodMount::path);
  return mount == pod.mounts.end() ? nullptr : &*mount;
}

/// A spec knows neither its owner nor its date.
void completeMounts(const PlacedJob& job, PodSetup& pod) {
  const std::string home = "/home/" + job.owner;
  if (mountAt(pod, home) != nullptr) {
    std::erase_if(pod.mounts, [](const PodMount& mount) { return mount.path == kHomeMount; });
  } else if (PodMount* mount = mountAt(pod, kHomeMount)) {
    mount->path = home;
  }
  PodMount* own = mountAt(pod, "/job");
  const std::string undated = concat(job.owner, "/jobs/", job.id);
  if (own != nullptr && own->subPath.ends_with(undated)) {
    own->subPath.insert(own->subPath.rfind('/'), "/" + dateOf(job.submittedAt));
  }
}

}  // namespace

void shapeDltsMounts(JobSpec& spec) {
  const DltsOptions settings = settingsIn(spec.dlts);
  checkRelative(settings.jobPath, "jobPath");
  checkRelative(settings.workPath, "workPath");
  checkRelative(settings.dataPath, "dataPath");
  std::vector<Mount> mounts = sharedFolders(settings, "{user}", "{job}");
  mounts.push_back({.path = kHomeMount,
                    .volume = "work",
                    .subPath = "{user}",
                    .create = true,
                    .optional = true});
  for (Mount& mount : mounts) {
    if (std::ranges::count(spec.mounts, mount.path, &Mount::path) == 0) {
      spec.mounts.push_back(std::move(mount));
    }
  }
}

void prepareDltsMounts(const PlacedJob& job, const std::string& hostfile, PodSetup& pod) {
  for (const Mount& folder : sharedFolders(settingsIn(job.spec.dlts), job.owner, concat(job.id))) {
    if (mountAt(pod, folder.path) == nullptr && hasImage(job.spec)) {
      pod.mounts.push_back({.path = folder.path});  // Without a source, it is empty.
    } else if (mountAt(pod, folder.path) == nullptr) {
      // Accounts may share the directory, and cannot write in each other's folders.
      const std::string volume = concat("dlts-", job.owner, "/", folder.volume);
      pod.mounts.push_back({.path = folder.path,
                            .hostPath = job.directory,
                            .subPath = tidied(concat(volume, "/", folder.subPath)),
                            .create = true});
    }
  }
  completeMounts(job, pod);
  // The job never asked for these mounts, so they may not hide where it runs.
  for (const std::string& path : Names{"/data", "/job", "/work", "/home/" + job.owner}) {
    if (!hasImage(job.spec) && job.directory.starts_with(path + "/") &&
        mountAt(pod, path) != nullptr && mountAt(pod, job.directory) == nullptr &&
        !job.spec.directory.starts_with('/')) {
      pod.mounts.push_back({.path = job.directory, .hostPath = job.directory});
    }
  }
  if (mountAt(pod, "/job/hostfile") == nullptr) {
    pod.mounts.push_back({.path = "/job/hostfile", .podFile = hostfile, .readOnly = true});
  }
  std::ranges::stable_sort(pod.mounts, {}, &PodMount::path);
}

}  // namespace rota::frameworks
