// The scores of keywords and of segments.
#include <algorithm>
#include <cmath>

#include "linnet/app/score/score-job.h"
#include "linnet/base/log.h"
#include "linnet/base/script.h"
#include "linnet/base/text.h"
#include "linnet/base/unicode.h"
#include "linnet/data/clip-reader.h"
#include "linnet/data/label-tracks.h"
#include "linnet/report/charts.h"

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

/// In lower case, with a space around each word.
std::string ForMatching(std::string text) {
  std::ranges::replace(text, '_', ' ');
  return " " + LowerCase(DropPunctuation(NormalizeText(text))) + " ";
}

int64_t CountOccurrences(const std::string& keyword, const std::string& text) {
  std::string wanted = ForMatching(keyword);
  if (StartsUnspaced(keyword)) wanted.erase(0, 1);
  if (EndsUnspaced(keyword)) wanted.pop_back();
  const std::string all = ForMatching(text);
  int64_t count = 0;
  const size_t step = std::max<size_t>(wanted.size() - 1, 1);  // A space between two serves both.
  for (size_t place = all.find(wanted); place != std::string::npos;
       place = all.find(wanted, place + step))
    ++count;
  return count;
}

struct Detection {
  double score;
  std::string key;
  std::string score_text;
};

/// Each keyword's, the highest first.
std::map<std::string, std::vector<Detection>> ReadDetections(const std::string& file) {
  std::map<std::string, std::vector<Detection>> detections;
  for (Input input(file); const auto line = ReadKeyedLine(input);) {
    const std::vector<std::string> fields = Split(line->rest);
    const double score = fields.size() == 3 ? ParseNumber<double>(fields[2]).value_or(NAN) : NAN;
    Require(std::isfinite(score), "{}: found {}, expected a key, a keyword, a time and a score",
            line->position, Quoted(line->rest));
    detections[ForMatching(fields[0])].push_back({score, line->key, fields[2]});
  }
  for (auto& [keyword, own] : detections)
    std::ranges::stable_sort(own, std::greater(), &Detection::score);
  return detections;
}

struct OperatingPoint {
  std::string threshold;
  int64_t misses;
  int64_t false_alarms = 0;
};

/// For each distinct score as the threshold. An utterance's highest detections are its hits, as
/// many as its text has of the keyword.
std::vector<OperatingPoint> OperatingPoints(const std::vector<Detection>& detections,
                                            std::map<std::string, int64_t> unfound) {
  std::vector<OperatingPoint> points = {{"none", 0}};
  for (const auto& [key, count] : unfound) points[0].misses += count;
  for (const Detection& detection : detections) {
    Require(unfound.contains(detection.key),
            "found a detection in '{}', which the reference does not list", detection.key);
    if (detection.score_text != points.back().threshold)
      points.push_back({detection.score_text, points.back().misses, points.back().false_alarms});
    unfound[detection.key]-- > 0 ? --points.back().misses : ++points.back().false_alarms;
  }
  return points;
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
