#include "plugins/local/gpus.h"

#include <dlfcn.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "plugins/local/common/posix.h"

namespace rota::local {
namespace {

// NVML's binary interface, as far as it is used.
constexpr int kSuccess = 0;
constexpr unsigned kTextSize = 96;
struct PciInfo {
  std::array<char, 16> legacyBusId;
  unsigned domain, bus, device, deviceId, subsystemId;
  std::array<char, 32> busId;
};
struct Utilization {
  unsigned gpu, memory;
};
struct MemoryInfo {
  unsigned long long total, free, used;
};

class Nvml {
 public:
  explicit Nvml(const std::string& library) : library_(dlopen(library.c_str(), RTLD_LAZY)) {}

  explicit operator bool() const { return library_ != nullptr; }

  template <typename... Arguments>
  int call(const char* name, Arguments... arguments) const {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_.get(), name));
    return function != nullptr ? function(arguments...) : -1;
  }

  std::string text(const char* name, void* device) const {
    std::array<char, kTextSize + 1> buffer{};
    return call(name, device, buffer.data(), kTextSize) == kSuccess ? buffer.data() : "";
  }

 private:
  struct Close {
    void operator()(void* library) const { dlclose(library); }
  };

  std::unique_ptr<void, Close> library_;
};

struct Device {
  std::array<unsigned, 3> address;
  std::string uuid;
  std::string name;
  void* handle;  // Until NVML is shut down.
};

/// In PCI order, which NVML's own is not promised to be.
std::vector<Device> devicesOf(const Nvml& nvml) {
  unsigned count = 0;
  nvml.call("nvmlDeviceGetCount_v2", &count);
  std::vector<Device> devices;
  for (unsigned index = 0; index < count; ++index) {
    // NVML counts devices that this process may not open. CUDA does not.
    void* device = nullptr;
    if (const int error = nvml.call("nvmlDeviceGetHandleByIndex_v2", index, &device);
        error != kSuccess) {
      spdlog::warn("NVML's device {} is not offered: error {}", index, error);
      continue;
    }
    // Some sandboxes hide addresses, and then NVML's order stands.
    PciInfo pci{};
    nvml.call("nvmlDeviceGetPciInfo_v3", device, &pci);
    devices.push_back({{pci.domain, pci.bus, pci.device},
                       nvml.text("nvmlDeviceGetUUID", device),
                       nvml.text("nvmlDeviceGetName", device),
                       device});
  }
  std::ranges::stable_sort(devices, {}, &Device::address);
  return devices;
}

std::vector<Device> listDevices(const std::string& library) {
  const Nvml nvml(library);
  if (!nvml) {
    return {};
  }
  if (const int error = nvml.call("nvmlInit_v2"); error != kSuccess) {
    spdlog::warn("no GPU is offered: NVML fails with error {}; try nvidia-smi", error);
    return {};
  }
  std::vector<Device> devices = devicesOf(nvml);
  nvml.call("nvmlShutdown");
  return devices;
}

/// An entry is a number, or the beginning of one device's UUID.
std::optional<std::uint32_t> numberOf(std::string_view entry, const std::vector<Device>& devices) {
  if (const auto number = leadingNumber(entry)) {
    return *number >= 0 && *number < std::ssize(devices) ? std::optional<std::uint32_t>(*number)
                                                         : std::nullopt;
  }
  const auto matches = [&](const Device& device) { return device.uuid.starts_with(entry); };
  if (std::ranges::count_if(devices, matches) != 1) {
    return std::nullopt;
  }
  return std::ranges::find_if(devices, matches) - devices.begin();
}

/// As in CUDA, the first entry that names no device ends the list.
std::set<std::uint32_t> numbersIn(std::string_view list, const std::vector<Device>& devices) {
  std::set<std::uint32_t> numbers;
  for (const std::string_view entry : split(list, ',')) {
    const auto number = numberOf(entry, devices);
    if (!number) {
      break;
    }
    numbers.insert(*number);
  }
  return numbers;
}

}  // namespace

std::vector<Gpu> findGpus(const GpuQuery& query) {
  if (query.count == 0U) {
    return {};
  }
  const std::vector<Device> devices = listDevices(query.library);
  const std::set<std::uint32_t> visible = numbersIn(query.visible.value_or(""), devices);
  std::vector<Gpu> gpus;
  std::uint32_t number = 0;
  for (; number < devices.size(); ++number) {
    if (!query.visible || visible.contains(number)) {
      gpus.push_back({number, devices[number].name});
    }
  }
  // Made-up numbers lie past all real ones, so that a hidden device stays hidden.
  const std::size_t count = query.count.value_or(gpus.size());
  while (gpus.size() < count) {
    gpus.push_back({.number = number++});
  }
  gpus.resize(count);
  return gpus;
}

struct GpuMeter::Open {
  Nvml nvml;
  std::vector<Device> devices;
};

GpuMeter::GpuMeter(std::string library) : library_(std::move(library)) {}

GpuMeter::~GpuMeter() {
  if (open_) {
    open_->nvml.call("nvmlShutdown");
  }
}

std::vector<GpuSample> GpuMeter::measure() {
  if (!open_) {
    Nvml nvml(library_);
    if (!nvml || nvml.call("nvmlInit_v2") != kSuccess) {
      return {};
    }
    std::vector<Device> devices = devicesOf(nvml);
    open_ = std::make_unique<Open>(Open{std::move(nvml), std::move(devices)});
  }
  std::vector<GpuSample> samples;
  for (std::uint32_t number = 0; number < open_->devices.size(); ++number) {
    void* device = open_->devices[number].handle;
    Utilization busy{};
    MemoryInfo memory{};
    if (open_->nvml.call("nvmlDeviceGetUtilizationRates", device, &busy) == kSuccess) {
      // A device that shares the machine's memory has no figures of its own.
      open_->nvml.call("nvmlDeviceGetMemoryInfo", device, &memory);
      samples.push_back({number, busy.gpu, static_cast<std::int64_t>(memory.used),
                         static_cast<std::int64_t>(memory.total)});
    }
  }
  return samples;
}

}  // namespace rota::local
