#include "plugins/kubernetes/pods/create_marks.h"

#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "plugins/local/common/layout.h"

namespace rota::kube {

CreateMarks::CreateMarks(std::filesystem::path folder) : folder_(std::move(folder)) {
  local::makeDirectory(folder_, S_IRWXU);
}

bool CreateMarks::put(const AttemptKey& key, const std::string& version) const {
  const local::Fd file =
      local::openFile(folder_ / local::attemptName(key), O_WRONLY | O_CREAT | O_TRUNC);
  return file && local::writeAll(file, version);
}

std::optional<std::string> CreateMarks::find(const AttemptKey& key) const {
  auto version = local::readFile(folder_ / local::attemptName(key));
  // An empty one was cut short, and so no request followed it.
  return version && version->empty() ? std::nullopt : version;
}

void CreateMarks::erase(const AttemptKey& key) const {
  unlink((folder_ / local::attemptName(key)).c_str());
}

void CreateMarks::keepOnly(const std::vector<AttemptKey>& keys) const {
  std::set<std::string> names;
  for (const AttemptKey& key : keys) {
    names.insert(local::attemptName(key));
  }
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    if (!names.contains(entry.path().filename())) {
      unlink(entry.path().c_str());
    }
  }
}

}  // namespace rota::kube
