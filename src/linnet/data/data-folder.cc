#include "linnet/data/data-folder.h"

#include <algorithm>
#include <cmath>

#include "linnet/base/checksum.h"
#include "linnet/base/text.h"
#include "linnet/base/thread-pool.h"
#include "linnet/data/clip-reader.h"
#include "linnet/io/tables/table-reader.h"
#include "linnet/matrix/ops/sequences.h"
#include "linnet/nnet/nnet.h"

namespace linnet {
namespace {

// As in Kaldi's trainers.
constexpr int kLengthTolerance = 5;

/// What came of reading one listed utterance.
struct Outcome {
  std::optional<StorePlace> frames;
  uint64_t digest = 0;
  StorePlace samples;
  double seconds = 0;
};

Outcome StoreClip(std::span<const float> clip, const ReadingOptions& options,
                  UtteranceStore& store) {
  const double rate = options.frontend->Settings().sample_frequency;
  const auto padding = static_cast<size_t>(options.padding * rate);
  std::vector<float> samples(clip.size() + 2 * padding);
  std::ranges::copy(clip, std::span(samples).subspan(padding).begin());
  return {.frames = store.Put(options.frontend->Frames(samples)),
          .samples = options.keeps_samples ? store.Put(ViewOf(samples)) : StorePlace(),
          .seconds = static_cast<double>(samples.size()) / rate};
}

std::vector<Outcome> ReadAudio(const DataListing& listing, const ReadingOptions& options,
                               UtteranceStore& store, std::set<int>& rates,
                               DataProblems& problems) {
  const std::vector<std::vector<size_t>> clips = ClipsByRecording(listing);
  std::vector<Outcome> outcomes(listing.clips.size());
  std::vector<DataProblems> own_problems(clips.size());
  std::vector<int> own_rates(clips.size());
  ParallelFor(static_cast<int>(clips.size()), [&](int index) {
    if (clips[index].empty()) return;
    std::vector<ClipSamples> taken;
    uint32_t checksum = 0;
    const auto take = [&](const ClipSamples& clip) {
      outcomes[clip.clip] = StoreClip(clip.samples, options, store);
      taken.push_back(clip);
    };
    own_problems[index].Try([&] {
      ReadRecording(listing.audio[index], [&](AudioReader& reader) {
        own_rates[index] = reader.Rate();
        checksum =
            ReadClips(reader, listing.clips, clips[index], options.channel,
                      options.frontend->Settings().sample_frequency, own_problems[index], take);
      });
    });
    for (const ClipSamples& clip : taken) {
      const int channel = listing.clips[clip.clip].channel;
      outcomes[clip.clip].digest =
          RandomBits(RandomBits(checksum, clip.first_sample), clip.samples.size()) + (channel + 1);
    }
  });
  for (const DataProblems& own : own_problems) problems.AddErrorsOf(own);
  rates.insert(own_rates.begin(), own_rates.end());
  rates.erase(0);
  return outcomes;
}

/// A class for each 10 ms. Where spans overlap, the one that starts later wins.
std::vector<int> ClassesAlong(std::vector<Span> track, double seconds,
                              const ReadingOptions& options) {
  constexpr double kPerSecond = 100;
  constexpr double kOvershootSeconds = 0.5;
  const auto class_of = [&](std::string_view label) {
    const std::optional<int> id = options.symbols.Find(label);
    if (!id) {
      throw Error(
          "found the label {}, which is not among the model's symbols; --single-class renames all "
          "labels, and "
          "--new-output replaces the symbols",
          Quoted(label));
    }
    return *id;
  };
  const int64_t count = std::max<int64_t>(std::llround(seconds * kPerSecond), 1);
  std::vector<int> classes(count, class_of(Symbols::kNone));
  const auto place_of = [&](double time) {
    return classes.begin() +
           std::min<int64_t>(std::llround(std::min(time + options.padding, seconds) * kPerSecond),
                             count);
  };
  std::ranges::stable_sort(track, {}, &Span::start);
  for (const Span& span : track) {
    Require(span.start <= seconds + kOvershootSeconds,
            "the label at {} s lies beyond its audio of {:.2f} s", span.start, seconds);
    std::fill(place_of(span.start), place_of(span.end), class_of(span.label));
  }
  return classes;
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

void ReportRepeats(const std::vector<Labels>& sorted, const DataListing& listing,
                   DataProblems& problems) {
  for (size_t index = 1; index < sorted.size(); ++index) {
    if (sorted[index].key == sorted[index - 1].key)
      problems.AddError(
          fmt::format("{}: the key '{}' comes twice", listing.targets_name, sorted[index].key));
  }
}

/// Sorted by key. An utterance whose labels are faulty has no place.
std::vector<Labels> ReadLabels(const DataListing& listing, const ReadingOptions& options,
                               const std::vector<Outcome>& outcomes, UtteranceStore& store,
                               DataProblems& problems) {
  const bool by_ctc = listing.targets == Targets::kTranscripts && options.tokens == nullptr;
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
                by_ctc ? std::max(Ctc::FramesNeeded(ids), 1) : 1,
                ids.empty() ? -1 : std::ranges::max(ids)};
    });
  };
  for (const KeyedLine& line : listing.labels) {
    add(line.key, line.position, [&] {
      std::vector<int> ids = options.tokens != nullptr ? options.tokens->encode(line.rest)
                                                       : options.symbols.Encode(line.rest);
      Require(listing.targets == Targets::kTranscripts || ids.size() == 1,
              "found {} words after the key, expected one label", ids.size());
      return ids;
    });
  }
  for (size_t index = 0; index < listing.clips.size() && !listing.tracks.empty(); ++index) {
    const AudioClip& clip = listing.clips[index];
    const auto track = listing.tracks.find(clip.key);
    if (track == listing.tracks.end() || !outcomes[index].frames) continue;
    add(clip.key, clip.position,
        [&] { return ClassesAlong(track->second, outcomes[index].seconds, options); });
  }
  if (listing.targets != Targets::kFrameClasses || !listing.targets_name.ends_with("targets.ark"))
    return all;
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
  ReportRepeats(all, listing, problems);
  return all;
}

/// Why the labels do not suit these frames, or nothing.
std::string Misfit(const DataListing& listing, const Labels& labels, int frames,
                   const ReadingOptions& options) {
  const int rows = (frames + options.stack_frames - 1) / options.stack_frames;
  if (frames == 0) return "they are shorter than one frame";
  if (options.tokens != nullptr && frames > options.tokens->window_frames)
    return "they are longer than the model's window; a segments file can cut them";
  if (options.tokens != nullptr && labels.place.cols > options.tokens->most_tokens)
    return "their transcripts have more tokens than the decoder has positions";
  if (labels.fewest_rows > rows)
    return "their transcripts are too long, with more symbols than frames; fewer <StackFrames> "
           "would leave more frames";
  const auto near = [&](int count) {
    return labels.place.cols > 0 && std::abs(labels.place.cols - count) < kLengthTolerance;
  };
  return listing.targets != Targets::kFrameClasses || !listing.tracks.empty() || near(frames) ||
                 near(rows)
             ? ""
             : "their targets and their frames differ in number";
}

}  // namespace

DataFolder::DataFolder(const DataListing& listing, const ReadingOptions& options,
                       UtteranceStore& store, DataProblems& problems) {
  const bool from_audio = options.frontend != nullptr;
  Require(from_audio || listing.tracks.empty(),
          "{}: labels with times need a model with a <Frontend>", listing.folder);
  std::vector<KeyedLine> lines =
      from_audio ? std::vector<KeyedLine>() : listing.Read("feats.scp", problems);
  for (size_t index = 0; from_audio && index < listing.clips.size(); ++index)
    lines.push_back({listing.clips[index].key, "", listing.clips[index].position});
  const std::vector<Outcome> outcomes = from_audio
                                            ? ReadAudio(listing, options, store, rates, problems)
                                            : ReadFeatures(lines, store, problems);
  const std::vector<Labels> all_labels = ReadLabels(listing, options, outcomes, store, problems);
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
    const auto& [frames, digest, samples, own_seconds] = outcomes[index];
    const auto labels = std::ranges::lower_bound(all_labels, line.key, {}, &Labels::key);
    const bool labelled = labels != all_labels.end() && labels->key == line.key;
    if (labelled && (!frames || labels->place.rows == 0)) continue;  // Its error is known.
    const std::string misfit =
        labelled ? Misfit(listing, *labels, frames.value_or(StorePlace()).rows, options)
                 : "they are not in " + listing.targets_name;
    if (!misfit.empty()) {
      problems.Skip(misfit, named(line));
      ++skipped;
      continue;
    }
    utterances.push_back(
        {line.key, frames.value_or(StorePlace()), labels->place, labels->fewest_rows, samples});
    seconds += own_seconds;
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
