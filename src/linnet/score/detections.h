// Misses and false alarms of keywords.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace linnet {

struct Detection {
  double score;
  std::string key;  // Of the utterance.
  std::string score_text;
};

struct OperatingPoint {
  std::string threshold;
  int64_t misses;
  int64_t false_alarms = 0;
};

/// In lower case, with a space around each word.
std::string ForMatching(std::string text);
int64_t CountOccurrences(const std::string& keyword, const std::string& text);

/// The lines that nnet-transcribe --keywords prints, by ForMatching of their keyword, and the
/// highest first.
std::map<std::string, std::vector<Detection>> ReadDetections(const std::string& file);

/// For each distinct score as the threshold. `unfound` has how often each utterance holds the
/// keyword, and that many of its highest detections are hits.
std::vector<OperatingPoint> OperatingPoints(const std::vector<Detection>& detections,
                                            std::map<std::string, int64_t> unfound);

}  // namespace linnet
