#include <algorithm>

#include "linnet/base/text.h"
#include "linnet/data/label-tracks.h"
#include "linnet/data/layouts.h"

namespace linnet {
namespace {

std::string_view FileOf(Targets targets, const DataListing& listing) {
  if (targets == Targets::kFrameClasses)
    return listing.Has("rttm") && !listing.Has("targets.ark") ? "rttm" : "targets.ark";
  return targets == Targets::kTranscripts ? "text" : "utt2label";
}

size_t RecordingNamed(const DataListing& listing, const std::string& key) {
  const KeyedLine* recording = FindLine(listing.audio, key);
  Require(recording != nullptr, "wav.scp does not list the recording '{}'", key);
  return recording - listing.audio.data();
}

AudioClip ParseSegment(const KeyedLine& line, const DataListing& listing) {
  const std::vector<std::string> fields = Split(line.rest);
  Require(fields.size() == 3 || fields.size() == 4,
          "found {} fields, expected 4: utterance, recording, start and end; and perhaps a channel",
          fields.size() + 1);
  AudioClip clip{line.key, line.position, 0, ParseSeconds(fields[1]), ParseSeconds(fields[2])};
  Require(clip.start >= 0 && (clip.end > clip.start || clip.end == -1),
          "found a segment from {} to {} s, expected a later end, or -1", clip.start, clip.end);
  if (fields.size() == 4) {
    clip.channel = ParseNumber<int>(fields[3]).value_or(-1);
    if (clip.channel < 0) throw Error("{}", Mismatch(fields[3], "a channel, counted from 0"));
  }
  clip.recording = RecordingNamed(listing, fields[0]);
  return clip;
}

void ListClips(DataListing& listing, DataProblems& problems) {
  listing.audio = listing.Read("wav.scp", problems);
  if (!listing.Has("segments")) {
    for (const KeyedLine& line : listing.audio)
      listing.clips.push_back({line.key, line.position, listing.clips.size()});
    return;
  }
  listing.layout += " with segments";
  for (const KeyedLine& line : listing.Read("segments", problems))
    problems.Try([&] {
      listing.clips.push_back(
          AtPosition(line.position, [&] { return ParseSegment(line, listing); }));
    });
}

/// RTTM's times are the recordings'.
void ListTracks(DataListing& listing, DataProblems& problems) {
  std::map<std::string, std::vector<Span>> by_recording;
  problems.Try([&] { ReadRttm(listing.targets_name, by_recording); });
  for (const auto& [key, spans] : by_recording) {
    if (FindLine(listing.audio, key) == nullptr)
      problems.Skip("they have targets but no audio or features",
                    fmt::format("{}: '{}'", listing.targets_name, key));
  }
  for (const AudioClip& clip : listing.clips) {
    std::vector<Span>& track = listing.tracks[clip.key];
    for (const Span& span : by_recording[listing.audio[clip.recording].key]) {
      const double start = std::max(span.start, clip.start);
      const double end = clip.end < 0 ? span.end : std::min(span.end, clip.end);
      if (end > start) track.push_back({start - clip.start, end - clip.start, span.label});
    }
  }
}

}  // namespace

void ListKaldiFolder(const ListingOptions& options, DataListing& listing, DataProblems& problems) {
  listing.layout = "Kaldi's folder";
  if (listing.Has("wav.scp")) ListClips(listing, problems);
  std::optional<Targets> wanted = options.wanted;
  for (const auto& [kind, file] : {std::pair{Targets::kFrameClasses, "targets.ark"},
                                   {Targets::kUtteranceLabels, "utt2label"},
                                   {Targets::kTranscripts, "text"},
                                   {Targets::kFrameClasses, "rttm"}}) {
    if (!wanted && listing.Has(file)) wanted = kind;
  }
  if (!options.needs_targets) return;
  if (!wanted)
    throw Error("{}: expected text, targets.ark, rttm or utt2label in this folder", listing.folder);
  listing.targets = *wanted;
  const std::string_view file = FileOf(listing.targets, listing);
  listing.targets_name = listing.PathOf(file);
  if (file == "rttm") ListTracks(listing, problems);
  if (listing.targets != Targets::kFrameClasses) listing.labels = listing.Read(file, problems);
  if (!listing.Has("utt2spk")) return;
  DataProblems only_where_used;
  for (const KeyedLine& line : listing.Read("utt2spk", only_where_used))
    listing.speakers[line.key] = line.rest;
}

}  // namespace linnet
