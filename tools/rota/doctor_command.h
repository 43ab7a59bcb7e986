#pragma once

#include "tools/rota/connection.h"

namespace rota {

struct DoctorOptions : CommonOptions {
  std::filesystem::path credential;
  std::string kubeconfig;
  std::string space;
};

/// `rota` and rota-doctor read the same flags, and then the first becomes the second.
Command doctorCommandWith(const std::function<int(const DoctorOptions&)>& run);

}  // namespace rota
