#include "core/usage.h"

#include <algorithm>
#include <cmath>

namespace rota {

QueueUsage usageOf(const Pod& pod, Micros now) {
  // The nodes' own times, since the log clock stands still while the controller is down.
  const Micros end = pod.exit ? pod.exit->endedAt.value_or(now) : now;
  const double micros = static_cast<double>(end) - static_cast<double>(pod.startedAt.value_or(end));
  const double seconds = std::max(micros, 0.0) / kSecond;
  const Resources& booked = pod.booking.resources;
  return {.gpuSeconds = static_cast<double>(booked.gpu) / kWhole * seconds,
          .cpuSeconds = static_cast<double>(booked.cpu) / kWhole * seconds};
}

double fadingOf(const Cluster& cluster, const Usage& usage) {
  // Whole halvings are exact, so every machine replays to the same figures.
  constexpr Micros kMostHalvings = 2000;
  const Micros halfLife = cluster.scheduler.fairShareHalfLife;
  const Micros halvings = cluster.clock / halfLife - usage.clock / halfLife;
  return std::ldexp(1.0, -static_cast<int>(std::min(halvings, kMostHalvings)));
}

void recordUsage(Cluster& cluster, const Submission& job, const Pod& pod) {
  const QueueUsage more = usageOf(pod, cluster.time);
  Usage& usage = cluster.usage[job.owner];
  usage.user = job.owner;
  const double fading = fadingOf(cluster, usage);
  usage.recentGpuSeconds = usage.recentGpuSeconds * fading + more.gpuSeconds;
  usage.recentCpuSeconds = usage.recentCpuSeconds * fading + more.cpuSeconds;
  usage.clock = cluster.clock;

  QueueUsage& total = usage.queues[job.spec.queue];
  total.queue = job.spec.queue;
  total.gpuSeconds += more.gpuSeconds;
  total.cpuSeconds += more.cpuSeconds;
}

}  // namespace rota
