#pragma once

#include <array>
#include <map>
#include <mutex>

#include "linnet/serve/refusal.h"

namespace linnet::serve {

/// Counts for Prometheus. No label comes from a client. Any thread may call it.
class Metrics {
 public:
  /// What is in use at the moment.
  struct Load {
    int64_t connections = 0;
    int64_t requests = 0;
    int64_t upload_bytes = 0;
  };

  void CountRequest(std::string_view protocol, Status status);
  /// From an upload's first byte to its answer.
  void CountUpload(double seconds);
  void CountBatch(const std::string& model, int chunks, double audio_seconds, double busy_seconds);

  /// In the text format, version 0.0.4.
  std::string Text(const Load& load) const;

 private:
  /// A metric's values, by their labels.
  using Series = std::map<std::string, double>;
  static constexpr std::array kUploadBounds = {0.01, 0.03, 0.1, 0.3, 1., 3., 10., 30., 100., 300.};

  std::string UploadHistogram() const;

  mutable std::mutex mutex_;
  Series requests_;
  Series batches_;
  Series chunks_;
  Series audio_seconds_;
  Series busy_seconds_;
  std::array<int64_t, kUploadBounds.size()> uploads_within_{};
  int64_t uploads_ = 0;
  double upload_seconds_ = 0;
};

}  // namespace linnet::serve
