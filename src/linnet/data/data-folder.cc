#include "linnet/data/data-folder.h"

#include <algorithm>
#include <cmath>

#include "linnet/base/checksum.h"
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
  double start = 0;
  double end = -1;  // To the end of the recording.
};

/// What came of reading one listed utterance.
struct Outcome {
  std::optional<StorePlace> frames;
  uint64_t digest = 0;
};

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

std::vector<Outcome> ReadAudio(const DataListing& listing, const std::vector<KeyedLine>& lines,
                               bool segmented, const ReadingOptions& options, UtteranceStore& store,
                               DataProblems& problems) {
  const std::vector<KeyedLine>& recordings = listing.audio;
  std::vector<std::vector<Segment>> segments(recordings.size());
  for (size_t index = 0; index < lines.size(); ++index) {
    problems.Try([&] {
      AtPosition(lines[index].position, [&] {
        Segment segment{index};
        const std::string key = segmented ? ParseSegment(lines[index], segment) : lines[index].key;
        const KeyedLine* recording = FindLine(recordings, key);
        Require(recording != nullptr, "wav.scp does not list the recording '{}'", key);
        segments[recording - recordings.data()].push_back(segment);
      });
    });
  }
  std::vector<Outcome> outcomes(lines.size());
  std::vector<DataProblems> own_problems(recordings.size());
  const double rate = options.frontend->Settings().sample_frequency;
  ParallelFor(static_cast<int>(recordings.size()), [&](int index) {
    std::vector<float> samples;
    uint32_t checksum = 0;
    const auto read = [&](ValueSource& source) {
      Audio audio;
      ReadValue(source, audio);
      checksum = ChecksumOf(audio.samples);
      samples = Resample(audio.Pick(options.channel), audio.rate, rate);
    };
    if (segments[index].empty() ||
        !own_problems[index].Try([&] { ScriptOpener().Read(recordings[index], read); }))
      return;
    for (const Segment& segment : segments[index]) {
      own_problems[index].Try([&] {
        const auto part = AtPosition(lines[segment.utterance].position,
                                     [&] { return Cut(samples, rate, segment); });
        outcomes[segment.utterance] = {
            store.Put(options.frontend->Frames(part)),
            RandomBits(RandomBits(checksum, part.data() - samples.data()), part.size())};
      });
    }
  });
  for (const DataProblems& own : own_problems) problems.AddErrorsOf(own);
  return outcomes;
}

std::vector<Outcome> ReadFeatures(const std::vector<KeyedLine>& lines, UtteranceStore& store,
                                  DataProblems& problems) {
  std::vector<Outcome> outcomes;
  ScriptOpener opener;
  int dim = 0;
  for (const KeyedLine& line : lines) {
    Outcome& outcome = outcomes.emplace_back();
    problems.Try([&] {
      opener.Read(line, [&](ValueSource& source) {
        CuMatrix<float> frames(Device::Cpu());
        ReadValue(source, frames);
        if (dim == 0) dim = frames.NumCols();
        Require(frames.NumRows() == 0 || frames.NumCols() == dim,
                "found features of dimension {}, expected {} as in those before", frames.NumCols(),
                dim);
        CheckFeatures(frames, dim);
        outcome = {store.Put(frames), ChecksumOf(ToVector<float>(frames))};
      });
    });
  }
  return outcomes;
}

/// Where one utterance's labels lie, and what is known of them without reading them again.
struct Labels {
  std::string key;
  std::string position;
  StorePlace place;
  uint32_t checksum;
  int fewest_rows;
  int greatest;
};

/// Sorted by key. An utterance whose labels are faulty has no place.
std::vector<Labels> ReadLabels(const DataListing& listing, const Symbols& symbols,
                               UtteranceStore& store, DataProblems& problems) {
  std::vector<Labels> all;
  const auto add = [&](const std::string& key, const std::string& position,
                       FunctionRef<std::vector<int>()> read) {
    Labels& labels = all.emplace_back(Labels{key, position});
    problems.Try([&] {
      const std::vector<int> ids = AtPosition(position, read);
      labels = {key,
                position,
                store.Put(ViewOf(ids)),
                ChecksumOf(ids),
                listing.targets == Targets::kTranscripts ? std::max(Ctc::FramesNeeded(ids), 1) : 1,
                ids.empty() ? -1 : std::ranges::max(ids)};
    });
  };
  for (const KeyedLine& line : listing.labels) {
    add(line.key, line.position, [&] {
      std::vector<int> ids = symbols.Encode(line.rest);
      Require(listing.targets == Targets::kTranscripts || ids.size() == 1,
              "found {} words after the key, expected one label", ids.size());
      return ids;
    });
  }
  if (listing.targets != Targets::kFrameClasses) return all;
  problems.Try([&] {
    for (TableReader<std::vector<int>> table("ark:" + listing.targets_name); table.Next();) {
      add(table.Key(), listing.targets_name, [&] {
        for (const int id : table.Value())
          Require(id >= 0, "utterance '{}': found the class {}, expected 0 or more", table.Key(),
                  id);
        return table.Value();
      });
    }
  });
  std::ranges::stable_sort(all, {}, &Labels::key);
  for (size_t index = 1; index < all.size(); ++index) {
    if (all[index].key == all[index - 1].key)
      problems.AddError(
          fmt::format("{}: the key '{}' comes twice", listing.targets_name, all[index].key));
  }
  return all;
}

/// Why the labels do not suit these frames, or nothing.
std::string Misfit(Targets targets, const Labels& labels, int frames, int stack_frames) {
  const int rows = (frames + stack_frames - 1) / stack_frames;
  if (frames == 0) return "they are shorter than one frame";
  if (labels.fewest_rows > rows)
    return "their transcripts are too long, with more symbols than frames; fewer <StackFrames> "
           "would leave more frames";
  const auto near = [&](int count) {
    return labels.place.cols > 0 && std::abs(labels.place.cols - count) < kLengthTolerance;
  };
  return targets != Targets::kFrameClasses || near(frames) || near(rows)
             ? ""
             : "their targets and their frames differ in number";
}

}  // namespace

DataFolder::DataFolder(const DataListing& listing, const ReadingOptions& options,
                       UtteranceStore& store, DataProblems& problems) {
  const bool from_audio = options.frontend != nullptr;
  const bool segmented = from_audio && listing.Has("segments");
  const std::vector<KeyedLine> listed =
      from_audio && !segmented ? std::vector<KeyedLine>()
                               : listing.Read(segmented ? "segments" : "feats.scp", problems);
  const std::vector<KeyedLine>& lines = from_audio && !segmented ? listing.audio : listed;
  const std::vector<Labels> all_labels = ReadLabels(listing, options.symbols, store, problems);
  const std::vector<Outcome> outcomes =
      from_audio ? ReadAudio(listing, lines, segmented, options, store, problems)
                 : ReadFeatures(lines, store, problems);
  const auto named = [](const auto& item) {
    return fmt::format("{}: '{}'", item.position, item.key);
  };
  for (const Labels& labels : all_labels) {
    if (FindLine(lines, labels.key) == nullptr)
      problems.Skip("they have targets but no audio or features", named(labels));
  }
  size_t skipped = 0;
  for (size_t index = 0; index < lines.size(); ++index) {
    const KeyedLine& line = lines[index];
    const auto& [frames, digest] = outcomes[index];
    const auto labels = std::ranges::lower_bound(all_labels, line.key, {}, &Labels::key);
    const bool labelled = labels != all_labels.end() && labels->key == line.key;
    if (labelled && (!frames || labels->place.rows == 0)) continue;  // Its error is known.
    const std::string misfit =
        labelled ? Misfit(listing.targets, *labels, frames.value_or(StorePlace()).rows,
                          options.stack_frames)
                 : "they are not in " + listing.targets_name;
    if (!misfit.empty()) {
      problems.Skip(misfit, named(line));
      ++skipped;
      continue;
    }
    utterances.push_back(
        {line.key, frames.value_or(StorePlace()), labels->place, labels->fewest_rows});
    if (labels->greatest > greatest_class.first) greatest_class = {labels->greatest, line.key};
    keys_digest = RandomBits(keys_digest, ChecksumOf(line.key));
    inputs_digest = RandomBits(inputs_digest, digest);
    targets_digest = RandomBits(targets_digest, labels->checksum);
  }
  if (2 * skipped > lines.size()) {
    problems.AddError(
        fmt::format("{}: {} of the {} utterances cannot be used. A line of targets starts with its "
                    "key and a space.",
                    listing.folder, skipped, lines.size()));
  }
}

}  // namespace linnet
