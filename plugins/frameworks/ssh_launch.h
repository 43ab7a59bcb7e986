#pragma once

// Jobs in which a launcher starts the ranks, through ssh, inside workers that only wait.

#include "plugins/frameworks/preparing.h"

namespace rota::frameworks {

inline const std::string kLauncher = "launcher";

/// A launcher that is also a worker may ask for its own ssh endpoint before that listens.
inline const std::string kPatientSsh = "-o ConnectionAttempts=10";

void shapeSshLaunch(JobSpec& spec);

/// Whether the job's image brings the ssh server and client. Its pods then get no script, and so
/// need none of Rota's tools.
bool bringsSsh(const PlacedJob& job);

struct Host {
  const PlacedPod& pod;
  std::string name;
  std::uint32_t slots = 0;
};

/// Where the ranks run. Never empty: a launcher without workers runs them itself.
std::vector<Host> hostsOf(const PlacedJob& job);

/// Gives a pod what all MPIs share. The launcher gets a hostfile, which `variables` name, with
/// `separator` between a host and its slots. Returns whether this is the launcher.
bool prepareMpi(const PlacedJob& job, std::uint32_t rank, PodSetup& pod,
                const std::vector<std::string>& variables, std::string_view separator);

}  // namespace rota::frameworks
