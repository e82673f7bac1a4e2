#include "linnet/serve/metrics.h"

#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>
#include <fstream>

#include "linnet/base/log.h"

namespace linnet::serve {
namespace {

std::string ModelLabel(std::string name) {
  boost::replace_all(name, "\\", "\\\\");
  boost::replace_all(name, "\"", "\\\"");
  boost::replace_all(name, "\n", "\\n");
  return "{model=\"" + name + "\"}";
}

std::string Heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

std::string Counter(std::string_view name, std::string_view help,
                    const std::map<std::string, double>& series) {
  std::string text = Heading(name, "counter", help);
  for (const auto& [labels, value] : series) text += fmt::format("{}{} {}\n", name, labels, value);
  return text;
}

std::string Gauge(std::string_view name, std::string_view help, int64_t value) {
  return Heading(name, "gauge", help) + fmt::format("{} {}\n", name, value);
}

int64_t ResidentBytes() {
  int64_t mapped_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

}  // namespace

void Metrics::CountRequest(std::string_view protocol, Status status) {
  const int number = static_cast<int>(status);
  LINNET_VLOG(1, "A request by {} has ended with the status {}", protocol, number);
  const std::scoped_lock lock(mutex_);
  ++requests_[fmt::format(R"({{protocol="{}",status="{}"}})", protocol, number)];
}

void Metrics::CountUpload(double seconds) {
  const std::scoped_lock lock(mutex_);
  ++uploads_;
  upload_seconds_ += seconds;
  for (size_t index = 0; index < kUploadBounds.size(); ++index) {
    if (seconds <= kUploadBounds[index]) ++uploads_within_[index];
  }
}

void Metrics::CountBatch(const std::string& model, int chunks, double audio_seconds,
                         double busy_seconds) {
  const std::string label = ModelLabel(model);
  const std::scoped_lock lock(mutex_);
  ++batches_[label];
  chunks_[label] += chunks;
  audio_seconds_[label] += audio_seconds;
  busy_seconds_[label] += busy_seconds;
}

std::string Metrics::UploadHistogram() const {
  constexpr std::string_view kName = "linnet_upload_seconds";
  std::string text = Heading(kName, "histogram", "Time from an upload's start to its transcript.");
  for (size_t index = 0; index < kUploadBounds.size(); ++index) {
    text += fmt::format("{}_bucket{{le=\"{}\"}} {}\n", kName, kUploadBounds[index],
                        uploads_within_[index]);
  }
  return text + fmt::format("{0}_bucket{{le=\"+Inf\"}} {1}\n{0}_sum {2}\n{0}_count {1}\n", kName,
                            uploads_, upload_seconds_);
}

std::string Metrics::Text(const Load& load) const {
  const std::scoped_lock lock(mutex_);
  return Counter("linnet_requests_total", "Requests and streams that have ended.", requests_) +
         UploadHistogram() +
         Counter("linnet_audio_seconds_total", "Audio that a model has heard.", audio_seconds_) +
         Counter("linnet_busy_seconds_total", "Time that its workers have taken.", busy_seconds_) +
         Counter("linnet_batches_total", "Batches that it has run.", batches_) +
         Counter("linnet_chunks_total", "Chunks of audio in those batches.", chunks_) +
         Gauge("linnet_connections", "Open connections.", load.connections) +
         Gauge("linnet_requests_under_way", "Uploads and streams under way.", load.requests) +
         Gauge("linnet_upload_bytes", "Bytes of the uploads under way.", load.upload_bytes) +
         Gauge("process_resident_memory_bytes", "Resident memory.", ResidentBytes());
}

}  // namespace linnet::serve
