#pragma once

#include <memory>

#include "core/schema/launch.h"

namespace rota::local {

struct GpuQuery {
  std::string library = "libnvidia-ml.so.1";
  std::optional<std::string> visible{};  // The daemon's own CUDA_VISIBLE_DEVICES.
  std::optional<std::uint32_t> count{};  // Takes the first so many, and makes up what is missing.
};

/// Asks NVML, if it is there. Numbers ascend, and are CUDA's under CUDA_DEVICE_ORDER=PCI_BUS_ID.
std::vector<Gpu> findGpus(const GpuQuery& query);

/// Keeps NVML open from its first use. For one thread at a time.
class GpuMeter {
 public:
  explicit GpuMeter(std::string library = GpuQuery().library);
  ~GpuMeter();

  /// Numbered as by findGpus(). A device that tells nothing, as under MIG, is left out.
  std::vector<GpuSample> measure();

 private:
  struct Open;

  std::string library_;
  std::unique_ptr<Open> open_;
};

}  // namespace rota::local
