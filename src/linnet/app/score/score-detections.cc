// The scores of keywords and of segments.
#include <algorithm>
#include <cmath>

#include "linnet/app/score/score-job.h"
#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/data/clip-reader.h"
#include "linnet/data/label-tracks.h"
#include "linnet/report/charts.h"
#include "linnet/score/detections.h"

namespace linnet {
namespace {

double HoursOf(const DataListing& listing) {
  Require(!listing.clips.empty(), "{} has no audio, so false alarms an hour need --hours",
          listing.folder);
  double seconds = 0;
  for (const AudioClip& clip : listing.clips) {
    seconds += std::max(clip.end, 0.0) - clip.start;
    if (clip.end >= 0) continue;
    ReadRecording(listing.audio[clip.recording], [&](AudioReader& reader) {
      while (const Audio* block = reader.Next()) seconds += block->Seconds();
    });
  }
  return seconds / 3600;
}

/// The time that the spans cover, counted once.
double SecondsCovered(std::vector<Span> spans) {
  std::ranges::sort(spans, {}, &Span::start);
  double seconds = 0;
  for (double reached = 0; const Span& span : spans) {
    seconds += std::max(span.end - std::max(span.start, reached), 0.0);
    reached = std::max(reached, span.end);
  }
  return seconds;
}

}  // namespace

void ScoreKeywords(const ScoreJob& job, const DataListing& reference,
                   const std::string& hypothesis_file, ScoreSheet& sheet) {
  const double hours = job.hours > 0 ? job.hours : HoursOf(reference);
  std::map<std::string, std::vector<Detection>> detections = ReadDetections(hypothesis_file);
  for (const std::string& keyword : Split(job.keywords, ",")) {
    std::map<std::string, int64_t> occurrences;
    for (const KeyedLine& line : reference.labels)
      occurrences[line.key] = CountOccurrences(keyword, line.rest);
    for (const auto& [key, track] : reference.tracks) {
      int64_t& count = occurrences[key];
      for (const Span& span : track) count += CountOccurrences(keyword, span.label);
    }
    const std::vector<OperatingPoint> points =
        OperatingPoints(detections[ForMatching(keyword)], occurrences);
    const int64_t total = points[0].misses;
    const auto percent = [&](const OperatingPoint& point) {
      return 100.0 * static_cast<double>(point.misses) / std::max<double>(total, 1);
    };
    const auto per_hour = [&](const OperatingPoint& point) {
      return static_cast<double>(point.false_alarms) / hours;
    };
    // The highest threshold that misses as few as any within the rate.
    const auto best_within = [&](double rate) {
      const auto beyond = std::ranges::find_if(
          points, [&](const OperatingPoint& point) { return per_hour(point) > rate; });
      return *std::ranges::min_element(points.begin(), beyond, {}, &OperatingPoint::misses);
    };
    std::vector<ScoreSheet::Row> rows = {{"threshold", "missed", "%", "false alarms", "an hour"}};
    for (const double rate : {0.0, 0.5, 1.0, 2.0, 5.0, 10.0, 100.0, HUGE_VAL}) {
      const OperatingPoint point = best_within(rate);
      if (point.threshold == rows.back()[0]) continue;
      rows.push_back({point.threshold, std::to_string(point.misses),
                      fmt::format("{:.1f}", percent(point)), std::to_string(point.false_alarms),
                      fmt::format("{:.2f}", per_hour(point))});
    }
    sheet.AddTable(fmt::format("{}: said {} times in {:.3g} hours", keyword, total, hours), rows);
    std::vector<std::pair<double, double>> curve;
    curve.reserve(points.size());
    for (const OperatingPoint& point : points) curve.emplace_back(percent(point), per_hour(point));
    sheet.AddFigure(TradeOffChart("Misses of " + keyword, curve));
    const OperatingPoint chosen = best_within(job.false_alarms_per_hour);
    sheet.AddLine(fmt::format(
        "%MISS {:.2f} [ {} / {} ] of {} at up to {} false alarms an hour, with --threshold={}",
        percent(chosen), chosen.misses, total, keyword, job.false_alarms_per_hour,
        chosen.threshold));
  }
}

void ScoreSegments(const DataListing& reference, const std::string& hypothesis_file,
                   ScoreSheet& sheet) {
  std::map<std::string, std::vector<Span>> found;
  ReadRttm(hypothesis_file, found);
  std::map<std::string, std::vector<Span>> wanted = reference.tracks;
  // RTTM names a recording, which is not its clips' key where a corpus has segments.
  for (const AudioClip& clip : reference.clips) {
    const std::string& recording = reference.audio[clip.recording].key;
    if (recording == clip.key || !found.contains(recording)) continue;
    for (const Span& span : wanted[clip.key])
      wanted[recording].push_back({clip.start + span.start, clip.start + span.end});
    wanted.try_emplace(recording);
    wanted.erase(clip.key);
  }
  for (const auto& [key, spans] : found) {
    Require(wanted.contains(key) || reference.clips.empty(),
            "found segments of '{}', which {} does not list", key, reference.folder);
    if (wanted.try_emplace(key).second)
      LINNET_WARN("The reference has no speech in '{}', so all that was found there is false", key);
  }
  double speech = 0;
  double missed = 0;
  double false_speech = 0;
  for (const auto& [key, spans] : wanted) {
    std::vector<Span> both = found[key];
    both.insert(both.end(), spans.begin(), spans.end());
    speech += SecondsCovered(spans);
    missed += SecondsCovered(both) - SecondsCovered(found[key]);
    false_speech += SecondsCovered(both) - SecondsCovered(spans);
  }
  for (const auto& [name, seconds] : {std::pair{"MISS", missed}, {"FALSE", false_speech}}) {
    sheet.AddLine(fmt::format("%{} {:.2f} [ {:.2f} s / {:.2f} s of speech ]", name,
                              seconds > 0 ? 100 * seconds / speech : 0, seconds, speech));
  }
}

}  // namespace linnet
