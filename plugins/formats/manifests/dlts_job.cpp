// The job JSON of Microsoft's Deep Learning Workspace.

#include <algorithm>

#include "core/spec.h"
#include "plugins/formats/manifests/translation.h"
#include "plugins/formats/text.h"

namespace rota::manifests {
namespace {

Draft dltsRole(const SourceField& job, std::int64_t gpus, bool runsCommand) {
  Draft role(job);
  role.copyText({"image"}, job["image"]).set({"resources", "gpu"}, gpus, job["resourcegpu"]);
  if (const SourceField cmd = job["cmd"]; runsCommand && !cmd.text().empty()) {
    role.set({"command"}, listItem({"/bin/bash", "-c", cmd.text()}, cmd.origin()));
  }
  translateCpu(job["cpurequest"], job["cpulimit"], role);
  translateMemory(job["memoryrequest"], job["memorylimit"], role);
  return role;
}

void translateDltsRoles(const SourceField& job, Draft& draft) {
  const SourceField type = job["jobtrainingtype"];
  const std::string name = type.choice({"RegularJob", "PSDistJob", "InferenceJob"}, "RegularJob");
  const SourceField gpus = job["resourcegpu"];
  const auto add = [&](const char* role, Draft fields, const SourceField& replicas) {
    draft.set({"roles", role}, fields.copyCount({"replicas"}, replicas).item());
  };
  if (name == "PSDistJob") {
    for (const char* field : {"numps", "numpsworker"}) {
      if (job[field].count(1) == 0) {
        job[field].refuse("must be at least 1");
      }
    }
    add("ps", dltsRole(job, 0, true), job["numps"]);
    add("worker", dltsRole(job, gpus.count(), false), job["numpsworker"]);
  } else if (name == "InferenceJob") {
    draft.set({"kind"}, "service", type).set({"roles", "master"}, dltsRole(job, 0, true).item());
    add("worker", dltsRole(job, 1, true), gpus);
  } else {
    draft.set({"roles", "master"}, dltsRole(job, gpus.count(), true).item());
  }
  if (name != "PSDistJob") {
    job["numps"].warn("is only for a PSDistJob");
    job["numpsworker"].warn("is only for a PSDistJob");
  }
  if (const SourceField partial = job["_allow_partial_node"]; !partial.isTrue(true)) {
    partial.warn("is ignored: a pod books resourcegpu GPUs, not its whole node");
  }
  if (name == "InferenceJob") {
    job["maxRetryCount"].warn("is ignored: a service's pods start again without limit");
  } else {
    translateRetries(job["maxRetryCount"], 0, draft);
  }
}

void translateDltsPaths(const SourceField& job, Draft& draft) {
  for (const std::string name : {"job", "work", "data"}) {
    const SourceField path = job[name + "Path"];
    const std::string text = path.text();
    if (text.starts_with('/') || text.starts_with('\\') || text.find("..") != std::string::npos) {
      path.refuse("must be relative, and without ..");
    }
    draft.copyText({"dlts", name + "Path"}, path);
    if (const SourceField enable = job["enable" + name + "path"]; !enable.isTrue(true)) {
      enable.warn("is ignored, as by DLTS");
    }
  }
}

class DltsMounts {
 public:
  explicit DltsMounts(const SourceField& job) : origin_(job.origin()) {
    for (const SourceField& entry : job["mountpoints"].items()) {
      addMountpoint(entry);
    }
    for (const SourceField& entry : job["plugins"]["blobfuse"].items()) {
      addBlobfuse(entry);
    }
  }

  void writeTo(Draft& draft) const {
    draft.set({"mounts"}, listOfItems(mounts_, origin_))
        .set({"secrets"}, mappingItem(secrets_, origin_));
  }

 private:
  // DLTS drops an entry that is incomplete, or that repeats a name or a path.
  bool admits(const SourceField& entry, const std::vector<SourceField>& needed) {
    for (const SourceField& field : needed) {
      if (field.text().empty()) {
        entry.warn("is left out, as by DLTS: it has no " + field.key());
        return false;
      }
    }
    const std::string name = entry["name"].text();
    if (names_.contains(name) || !paths_.insert(needed[0].text()).second) {
      entry.warn("is left out, as by DLTS: an earlier mount has its name or path");
      return false;
    }
    if (!name.empty()) {
      names_.insert(name);
    }
    return true;
  }

  void addMountpoint(const SourceField& entry) {
    if (!entry["enabled"].isTrue(true)) {
      entry.accept();
      return;
    }
    const SourceField path = eitherOf(entry["mountPath"], entry["containerPath"]);
    const std::string type = entry["mountType"].text("hostPath");
    Draft mount(entry);
    if (type == "nfs" && admits(entry, {path, entry["server"], entry["path"]})) {
      mount.set({"nfs"}, concat(entry["server"].text(), ":", entry["path"].text()), entry);
    } else if (type == "hostPath" && admits(entry, {path, entry["hostPath"]})) {
      mount.copyText({"hostPath"}, entry["hostPath"]);
      if (entry["type"].text().ends_with("OrCreate")) {
        entry["type"].warn("creates nothing: the path must be there");
      }
    } else {
      if (type != "nfs" && type != "hostPath") {
        entry.warn("is left out, as by DLTS: its mountType is neither hostPath nor nfs");
      }
      return;
    }
    mounts_.push_back(mount.copyText({"path"}, path)
                          .copyText({"subPath"}, entry["subPath"])
                          .copySwitch({"readOnly"}, entry["readOnly"])
                          .item());
  }

  void addBlobfuse(const SourceField& entry) {
    if (!admits(entry, {entry["mountPath"], entry["accountName"], entry["accountKey"],
                        entry["containerName"]})) {
      return;
    }
    const std::string secret = concat("blobfuse-", secrets_.size());
    secrets_.push_back({secret, entry.origin(),
                        Draft(entry)
                            .set({"type"}, "azureblob", entry)
                            .copyText({"account"}, entry["accountName"])
                            .copyText({"key"}, entry["accountKey"])
                            .item()});
    mounts_.push_back(Draft(entry)
                          .copyText({"path"}, entry["mountPath"])
                          .set({"store"}, concat(secret, ":", entry["containerName"].text()), entry)
                          .item());
    entry["mountOptions"].warn("are ignored: the container is mounted through rclone");
  }

  Origin origin_;
  std::vector<ItemPtr> mounts_;
  std::vector<Entry> secrets_;
  std::set<std::string> names_;
  std::set<std::string> paths_;
};

void translateDltsAccess(const SourceField& job, Translation& to) {
  if (const SourceField user = job["userName"]; !user.text().empty()) {
    to.manifest.user = user.remark(user.text());
    to.job.copyText({"dlts", "email"}, user);
  }
  for (const char* field : {"userId", "containerUserId"}) {
    job[field].warn("never chooses the account: a job runs as its owner");
  }
  if (const SourceField privileged = job["isPrivileged"]; privileged.isTrue()) {
    privileged.warn("is ignored: a pod has its owner's rights");
  }
  const SourceField given = job["ssh_public_keys"];
  std::vector<ItemPtr> keys;
  for (const SourceField& key : given.items()) {
    keys.push_back(scalarItem(std::string(trimmed(key.text())), key.origin()));
  }
  to.job.set({"sshKeys"}, listOfItems(std::move(keys), given.origin()));
}

void translateDltsVariables(const SourceField& job, Draft& draft) {
  std::map<std::string, SourceField> values;
  for (const SourceField& variable : job["envs"].items()) {
    variable["value"].accept();
    values.insert_or_assign(variable["name"].required().text(), variable["value"]);
  }
  std::vector<Entry> entries;
  entries.reserve(values.size());
  for (const auto& [name, value] : values) {
    entries.push_back({name, value.origin(), scalarItem(value.text(), value.origin())});
  }
  draft.set({"env"}, mappingItem(std::move(entries), job["envs"].origin()));
  job["env"].warn("is ignored, as by DLTS; variables belong in envs");
}

}  // namespace

void translateDltsJob(const SourceField& document, Translation& to) {
  Draft& draft = to.job;
  draft.set({"framework"}, "dlts", document)
      .copyText({"name"}, document["jobName"].required())
      .copyText({"queue"}, document["vcName"].required())
      .copySwitch({"preemptible"}, document["preemptionAllowed"])
      .copySwitch({"dlts", "hostNetwork"}, document["hostNetwork"])
      .copyText({"nodeSelector", "sku"}, document["sku"]);
  if (const SourceField priority = document["jobPriority"]) {
    const auto clamped = std::clamp<std::int64_t>(priority.count(), 1, kMaxPriority);
    draft.set({"priority"}, clamped, priority);
    if (clamped != priority.count()) {
      priority.warn(concat("is read as ", clamped));
    }
  }
  if (const SourceField type = document["jobType"]; type.text("training") != "training") {
    type.warn("is read as training");
  }
  document["jobId"].warn(
      "is ignored: Rota numbers its jobs; --key makes a submission safe to repeat");
  document["gpuType"].warn("is ignored, as by DLTS: the queue's gpuType decides");
  document["plugins"]["imagePull"].warn(
      "is ignored: Rota keeps no registry's password; --pull-secrets names a Secret that has it");
  translateDltsRoles(document, draft);
  translateDltsPaths(document, draft);
  translateDltsAccess(document, to);
  translateDltsVariables(document, draft);
  DltsMounts(document).writeTo(draft);
}

}  // namespace rota::manifests
