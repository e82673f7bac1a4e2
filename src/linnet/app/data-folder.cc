#include "linnet/app/data-folder.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/base/thread-pool.h"
#include "linnet/io/table-reader.h"
#include "linnet/matrix/sequence-ops.h"
#include "linnet/nnet/nnet.h"

namespace linnet {
namespace {

// As in Kaldi's extract-segments and trainers.
constexpr double kSegmentOvershootSeconds = 0.5;
constexpr int kLengthTolerance = 5;

struct Segment {
  size_t utterance;
  std::string position;
  double start = 0;
  double end = -1;  // To the end of the recording.
};

Audio ReadRecording(const KeyedLine& line) {
  Audio audio;
  ScriptOpener().Read(line, [&](ValueSource& source) { ReadValue(source, audio); });
  return audio;
}

/// Returns the recording's key.
std::string ParseSegment(const KeyedLine& line, Segment& segment) {
  const std::vector<std::string> fields = Split(line.rest);
  Require(fields.size() == 3, "found {} fields, expected 4: utterance, recording, start and end",
          fields.size() + 1);
  const auto seconds = [](const std::string& field) {
    const auto value = ParseNumber<double>(field);
    if (!value || !std::isfinite(*value))
      throw Error("{}", Mismatch(field, "seconds, such as 1.25"));
    return *value;
  };
  segment.start = seconds(fields[1]);
  segment.end = seconds(fields[2]);
  Require(segment.start >= 0 && (segment.end > segment.start || segment.end == -1),
          "found a segment from {} to {} s, expected a later end, or -1", segment.start,
          segment.end);
  return fields[0];
}

std::span<const float> Cut(std::span<const float> samples, double rate, const Segment& segment) {
  const auto size = static_cast<double>(samples.size());
  Require(std::max(segment.start, segment.end - kSegmentOvershootSeconds) * rate <= size,
          "the segment from {} to {} s lies beyond its recording of {:.2f} s", segment.start,
          segment.end, size / rate);
  const auto first = static_cast<size_t>(std::round(segment.start * rate));
  const auto end =
      static_cast<size_t>(segment.end < 0 ? size : std::min(std::round(segment.end * rate), size));
  return samples.subspan(first, end - first);
}

/// Drops the utterances for which `label` returns a reason, and warns once for each reason.
void KeepLabelled(const std::string& file, std::vector<Utterance>& utterances,
                  FunctionRef<std::string(Utterance&)> label) {
  std::map<std::string, std::vector<std::string>> dropped;
  std::vector<Utterance> kept;
  for (Utterance& utterance : utterances) {
    const std::string reason =
        utterance.frames.NumRows() == 0 ? "they are shorter than one frame" : label(utterance);
    if (reason.empty()) {
      kept.push_back(std::move(utterance));
    } else {
      dropped[reason].push_back(utterance.key);
    }
  }
  for (const auto& [reason, keys] : dropped) {
    LINNET_WARN("{}: skipping {} of {} utterances, such as '{}': {}", file, keys.size(),
                utterances.size(), keys.front(), reason);
  }
  Require(!kept.empty(), "{}: none of the {} utterances can be used", file, utterances.size());
  utterances = std::move(kept);
}

int StackedRows(const Utterance& utterance, int stack_frames) {
  return (utterance.frames.NumRows() + stack_frames - 1) / stack_frames;
}

}  // namespace

DataFolder::DataFolder(std::string path) : path_(std::move(path)) {
  if (access(path_.c_str(), X_OK) != 0)
    throw Error("cannot open the data folder '{}': {}", path_, SystemError());
  Require(Has(kAudio) || Has(kFeatures), "{}: expected {} or {} in this folder", path_, kAudio,
          kFeatures);
  Require(Has(kText) || Has(kTargets), "{}: expected {} or {} in this folder", path_, kText,
          kTargets);
}

bool DataFolder::Has(std::string_view file) const {
  return access(PathOf(file).c_str(), F_OK) == 0;
}

std::string DataFolder::PathOf(std::string_view file) const {
  return fmt::format("{}{}{}", path_, path_.ends_with('/') ? "" : "/", file);
}

int DataFolder::FirstSampleRate() const {
  const std::vector<KeyedLine> recordings = ReadKeyedLines(PathOf(kAudio));
  Require(!recordings.empty(), "{} is empty, expected lines of a key and an audio file",
          PathOf(kAudio));
  return ReadRecording(recordings.front()).rate;
}

std::vector<Utterance> DataFolder::ReadInputs(const Frontend* frontend) const {
  return frontend != nullptr ? ReadAudio(*frontend) : ReadFeatures();
}

std::vector<Utterance> DataFolder::ReadAudio(const Frontend& frontend) const {
  const std::vector<KeyedLine> recordings = ReadKeyedLines(PathOf(kAudio));
  const bool segmented = Has(kSegments);
  std::vector<Utterance> utterances;
  std::vector<std::vector<Segment>> segments(recordings.size());
  for (const KeyedLine& line : segmented ? ReadKeyedLines(PathOf(kSegments)) : recordings) {
    Segment segment{utterances.size(), line.position};
    AtPosition(line.position, [&] {
      const std::string key = segmented ? ParseSegment(line, segment) : line.key;
      const KeyedLine* recording = FindLine(recordings, key);
      Require(recording != nullptr, "{} does not list the recording '{}'", PathOf(kAudio), key);
      segments[recording - recordings.data()].push_back(segment);
    });
    utterances.push_back({line.key});
  }
  Require(!utterances.empty(), "{} is empty, expected a line for each utterance",
          PathOf(segmented ? kSegments : kAudio));
  ParallelFor(static_cast<int>(recordings.size()), [&](int index) {
    if (segments[index].empty()) return;
    const Audio audio = ReadRecording(recordings[index]);
    const std::vector<float> samples =
        AtPosition(recordings[index].position, [&] { return frontend.Adapt(audio); });
    for (const Segment& segment : segments[index]) {
      utterances[segment.utterance].frames = AtPosition(segment.position, [&] {
        return frontend.Frames(Cut(samples, frontend.Settings().sample_frequency, segment));
      });
    }
  });
  return utterances;
}

std::vector<Utterance> DataFolder::ReadFeatures() const {
  std::vector<Utterance> utterances;
  ScriptOpener opener;
  int dim = 0;
  for (const KeyedLine& line : ReadKeyedLines(PathOf(kFeatures))) {
    CuMatrix<float>& frames = utterances.emplace_back(Utterance{line.key}).frames;
    opener.Read(line, [&](ValueSource& source) {
      ReadValue(source, frames);
      if (dim == 0) dim = frames.NumCols();
      Require(frames.NumRows() == 0 || frames.NumCols() == dim,
              "found features of dimension {}, expected {} as in those before", frames.NumCols(),
              dim);
      CheckFeatures(frames, dim);
    });
  }
  return utterances;
}

void DataFolder::AddTranscripts(const Symbols& symbols, int stack_frames,
                                std::vector<Utterance>& utterances) const {
  const std::vector<KeyedLine> lines = ReadKeyedLines(PathOf(kText));
  KeepLabelled(PathOf(kText), utterances, [&](Utterance& utterance) -> std::string {
    const KeyedLine* line = FindLine(lines, utterance.key);
    if (line == nullptr) return "no line starts with their key and a space";
    utterance.labels = AtPosition(line->position, [&] { return symbols.Encode(line->rest); });
    const bool fits = Ctc::FramesNeeded(utterance.labels) <= StackedRows(utterance, stack_frames);
    return fits ? ""
                : "they have more symbols than frames; fewer <StackFrames> would leave more frames";
  });
}

void DataFolder::AddFrameTargets(int stack_frames, std::vector<Utterance>& utterances) const {
  TableLookup<std::vector<int>> table("ark:" + PathOf(kTargets));
  KeepLabelled(PathOf(kTargets), utterances, [&](Utterance& utterance) -> std::string {
    const std::vector<int>* targets = table.Find(utterance.key);
    if (targets == nullptr || targets->empty()) return "they have no targets";
    Require(std::ranges::min(*targets) >= 0, "{}: found the class {}, expected 0 or more",
            table.Where(utterance.key), std::ranges::min(*targets));
    utterance.labels = *targets;
    const auto near = [&](int count) {
      return std::abs(std::ssize(*targets) - count) < kLengthTolerance;
    };
    const bool fits =
        near(utterance.frames.NumRows()) || near(StackedRows(utterance, stack_frames));
    return fits ? "" : "their targets and their frames differ in number";
  });
}

}  // namespace linnet
