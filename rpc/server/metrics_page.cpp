#include "rpc/server/metrics_page.h"

#include <prometheus/text_serializer.h>

namespace rota {

prometheus::ClientMetric& MetricsPage::add(const Metric& metric, prometheus::MetricType type,
                                           prometheus::ClientMetric series, Labels labels) {
  const auto [place, isNew] = places_.try_emplace(metric.name, families_.size());
  if (isNew) {
    families_.push_back({metric.name, metric.help, type, {}});
  }
  series.label = std::move(labels);
  return families_[place->second].metric.emplace_back(std::move(series));
}

std::string MetricsPage::text() const { return prometheus::TextSerializer().Serialize(families_); }

}  // namespace rota
