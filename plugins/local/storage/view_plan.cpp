#include "plugins/local/storage/view_plan.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <deque>

#include "core/wording.h"

namespace rota::local {
namespace {

namespace fs = std::filesystem;

constexpr int kMostLinks = 40;

/// Each takes three of the 9,000 arguments that bubblewrap reads.
constexpr int kMostEntries = 2500;

bool liesIn(const Path& path, const Path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

void extend(std::vector<std::string>& arguments, std::initializer_list<std::string> more) {
  arguments.insert(arguments.end(), more);
}

}  // namespace

void ViewPlan::mount(const Path& source, const Path& target, bool readOnly) {
  const Destination destination = follow(target);
  const bool isFolder = fs::is_directory(source);
  if (destination.path == "/") {
    throw std::runtime_error("that would hide the whole host");
  }
  if (destination.path != destination.existing) {
    makeMountPoint(destination, isFolder);
  } else if (fs::is_directory(onHost(destination.path)) != isFolder) {
    throw std::runtime_error(isFolder ? "a folder cannot be mounted on a file"
                                      : "a file cannot be mounted on a folder");
  }
  binds_.push_back({source, destination.path, readOnly});
}

void ViewPlan::uncover(const Path& folder) {
  std::error_code none;
  if (fs::exists(folder, none) && !fs::equivalent(folder, onHost(folder), none)) {
    mount(folder, folder, false);
  }
}

const ViewPlan::Bind& ViewPlan::bindOver(const Path& inPod) const {
  const Bind* deepest = &binds_.front();
  for (const Bind& bind : binds_) {
    if (liesIn(inPod, bind.target) && liesIn(bind.target, deepest->target)) {
      deepest = &bind;
    }
  }
  return *deepest;
}

Path ViewPlan::onHost(const Path& inPod) const {
  const Bind& bind = bindOver(inPod);
  return inPod == bind.target ? bind.source : bind.source / inPod.lexically_relative(bind.target);
}

ViewPlan::Destination ViewPlan::follow(const Path& inPod) const {
  Path at = "/";
  std::optional<Path> existing;
  std::deque<Path> left(inPod.begin(), inPod.end());
  for (int links = 0; !left.empty();) {
    const Path name = std::move(left.front());
    left.pop_front();
    if (name.empty() || name == ".") {
      continue;
    }
    const Path next = name == ".." ? at.parent_path() : at / name;
    const auto status = fs::symlink_status(onHost(next));
    if (fs::is_symlink(status)) {
      if (++links > kMostLinks) {
        throw std::runtime_error(describeErrno(ELOOP));
      }
      const Path link = fs::read_symlink(onHost(next));
      left.insert(left.begin(), link.begin(), link.end());
      continue;
    }
    existing = fs::exists(status) ? std::nullopt : std::optional(existing.value_or(at));
    at = next;
  }
  return {at, existing.value_or(at)};
}

void ViewPlan::makeMountPoint(const Destination& destination, bool isFolder) {
  const Path parent = onHost(destination.existing);
  if (!fs::is_directory(parent)) {
    throw std::runtime_error(concat(destination.existing.string(), " is not a folder"));
  }
  const Bind& over = bindOver(destination.existing);
  if (&over == &binds_.front() || over.readOnly || access(parent.c_str(), W_OK) != 0) {
    if (access(parent.c_str(), R_OK) != 0) {
      throwErrno("list", destination.existing);
    }
    rebuilt_.insert(destination.existing);
    return;
  }
  // A writable mount has to stay so. Other pods may be making the same mount point in it.
  const Path point = onHost(destination.path);
  fs::create_directories(isFolder ? point : point.parent_path());
  if (!isFolder && !openFile(point, O_WRONLY | O_CREAT | O_EXCL, 0666) && errno != EEXIST) {
    throwErrno("make", destination.path);
  }
}

/// As /tmp is, where programs must be able to write, and expect nothing to last.
bool ViewPlan::isScratch(const Path& folder) const {
  return &bindOver(folder) == &binds_.front() &&
         fs::status(folder).permissions() == fs::perms(01777);
}

void ViewPlan::addEntries(const Path& folder, std::vector<std::string>& arguments) const {
  const char* bind = bindOver(folder).readOnly ? "--ro-bind-try" : "--dev-bind-try";
  for (int count = 0; const auto& entry : fs::directory_iterator(onHost(folder))) {
    if (++count > kMostEntries) {
      throw std::runtime_error(concat(folder.string(), " has over ", kMostEntries,
                                      " entries, so a mount point in it must exist on the host"));
    }
    // One that has gone, or that is another account's FUSE mount, is left out.
    std::error_code error;
    const Path inPod = folder / entry.path().filename();
    if (const Path link = fs::read_symlink(entry.path(), error); !error) {
      extend(arguments, {"--symlink", link, inPod});
    } else if (access(entry.path().c_str(), F_OK) == 0) {
      extend(arguments, {bind, entry.path(), inPod});
    }
  }
}

std::vector<std::string> ViewPlan::bwrapArguments() const {
  std::set<Path> targets = rebuilt_;
  for (const Bind& bind : binds_) {
    targets.insert(bind.target);
  }
  std::vector<std::string> arguments;
  for (const Path& target : targets) {
    if (!rebuilt_.contains(target)) {
      const Bind& bind = bindOver(target);
      extend(arguments, {bind.readOnly ? "--ro-bind" : "--dev-bind", bind.source, target});
      continue;
    }
    // The root is a tmpfs to begin with.
    if (target != "/") {
      extend(arguments, {"--perms", isScratch(target) ? "1777" : "0755", "--tmpfs", target});
    }
    addEntries(target, arguments);
  }
  // A new file in a rebuilt folder would be lost with the pod, and nobody told.
  for (const Path& folder : rebuilt_) {
    if (!isScratch(folder)) {
      extend(arguments, {"--remount-ro", folder});
    }
  }
  return arguments;
}

}  // namespace rota::local
