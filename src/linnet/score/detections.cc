#include "linnet/score/detections.h"

#include <algorithm>
#include <cmath>

#include "linnet/base/error.h"
#include "linnet/base/letter-case.h"
#include "linnet/base/script.h"
#include "linnet/base/text.h"
#include "linnet/base/unicode.h"
#include "linnet/io/keyed-lines.h"

namespace linnet {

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

std::vector<OperatingPoint> OperatingPoints(const std::vector<Detection>& detections,
                                            std::map<std::string, int64_t> unfound) {
  std::vector<OperatingPoint> points = {{"none", 0}};
  for (const auto& [key, count] : unfound) points[0].misses += count;
  for (const Detection& detection : detections) {
    Require(unfound.contains(detection.key),
            "found a detection in '{}', which the reference does not list", detection.key);
    if (detection.score_text != points.back().threshold)
      points.push_back({detection.score_text, points.back().misses, points.back().false_alarms});
    if (unfound[detection.key] > 0) {
      --unfound[detection.key];
      --points.back().misses;
    } else {
      ++points.back().false_alarms;
    }
  }
  return points;
}

}  // namespace linnet
