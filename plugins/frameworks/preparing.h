#pragma once

// What the frameworks' prepare() functions share.

#include "core/framework.h"

namespace rota::frameworks {

using Pods = std::vector<const PlacedPod*>;

/// Those of these roles, by rank.
Pods podsOf(const PlacedJob& job, const std::vector<std::string>& roles);

bool shareHost(const PlacedPod& one, const PlacedPod& other);

/// Whether all pods are on one host, and reach each other through its loopback interface.
bool isOnLoopback(const PlacedJob& job);

/// A job that is submitted from inside a pod inherits that pod's peers. This drops the variables
/// that begin with `prefix`, unless the job or its queue has set them.
void dropInherited(PodSetup& pod, std::string_view prefix);

/// Sets a variable to the path of `name` in the pod's folder, unless the job or its queue has it.
void pointAt(PodSetup& pod, const std::string& variable, const std::string& name);

/// A line of shell after which the job's time warning is ignored. Empty if there is no need.
std::string ignoreWarning(const PlacedJob& job);

/// Keeps the job's time warning from ending a pod that only waits for logins.
void shieldIfIdle(const PlacedJob& job, PodSetup& pod);

/// As one word for a POSIX shell.
std::string shellWord(const std::string& text);

/// Puts a shell script on the pod's PATH.
void addScript(PodSetup& pod, const std::string& name, const std::string& body);

/// Has these programs start through `rota-launch PROGRAM ARGUMENT...`, a script that ends in
/// `body`. That finds the real program's path in $program, its arguments in $@, and the pod's
/// folder in $folder.
void wrapPrograms(PodSetup& pod, const std::vector<std::string>& names, const std::string& body);

}  // namespace rota::frameworks
