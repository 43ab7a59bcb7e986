// NVML for a machine with four devices, listed out of PCI order, of which one may not be opened.
// In that order the first is busy, the second idle, and the third does not tell.

#include <array>
#include <cstdio>

namespace {

constexpr int kSuccess = 0;
constexpr int kUninitialized = 1;
constexpr int kNotSupported = 3;
constexpr int kNoPermission = 4;

struct Device {
  unsigned domain;
  unsigned bus;
  const char* uuid;
  const char* name;
  int busy = -1;
  unsigned long long usedGibibytes = 0;
};

constexpr std::array kDevices{
    Device{1, 0x01, "GPU-cc00", "Third"}, Device{0, 0x02, nullptr, nullptr},
    Device{0, 0xb7, "GPU-ab22", "Second", 0, 1}, Device{0, 0x3b, "GPU-ab11", "First", 75, 30}};

bool initialized = false;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int nvmlInit_v2() {
  initialized = true;
  return kSuccess;
}

int nvmlShutdown() {
  initialized = false;
  return kSuccess;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  if (!initialized) {
    return kUninitialized;
  }
  *count = kDevices.size();
  return kSuccess;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const Device** device) {
  *device = &kDevices.at(index);
  return (*device)->uuid != nullptr ? kSuccess : kNoPermission;
}

// nvmlPciInfo_t is 17 words long, and the address follows a 16-byte text.
int nvmlDeviceGetPciInfo_v3(const Device* device, std::array<unsigned, 17>* pci) {
  *pci = {0, 0, 0, 0, device->domain, device->bus};
  return kSuccess;
}

int nvmlDeviceGetUUID(const Device* device, char* text, unsigned size) {
  std::snprintf(text, size, "%s", device->uuid);
  return kSuccess;
}

int nvmlDeviceGetName(const Device* device, char* text, unsigned size) {
  std::snprintf(text, size, "%s", device->name);
  return kSuccess;
}

// nvmlUtilization_t has the percent for kernels, and then that for memory.
int nvmlDeviceGetUtilizationRates(const Device* device, std::array<unsigned, 2>* rates) {
  if (!initialized) {
    return kUninitialized;
  }
  *rates = {static_cast<unsigned>(device->busy), 12};
  return device->busy >= 0 ? kSuccess : kNotSupported;
}

// nvmlMemory_t has the total, what is free and what is used.
int nvmlDeviceGetMemoryInfo(const Device* device, std::array<unsigned long long, 3>* memory) {
  *memory = {40ULL << 30, (40 - device->usedGibibytes) << 30, device->usedGibibytes << 30};
  return kSuccess;
}
}
// NOLINTEND(readability-identifier-naming)
