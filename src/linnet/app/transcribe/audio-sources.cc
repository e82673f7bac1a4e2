#include "linnet/app/transcribe/audio-sources.h"

#include <filesystem>
#include <numeric>

#include "linnet/app/transcribe/interrupt.h"
#include "linnet/app/transcribe/sample-spool.h"
#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/data/clip-reader.h"
#include "linnet/io/tables/table-reader.h"

namespace linnet {
namespace {

namespace fs = std::filesystem;

/// A file's name without its folder and extension, or its whole path where another has that name.
std::map<std::string, std::string> KeysOf(std::span<const std::string> sources) {
  const auto one_word = [](const fs::path& path) { return Join(Split(path.native()), "_"); };
  std::map<std::string, std::set<std::string>> by_name;
  for (const std::string& source : sources)
    by_name[source == "-" ? "stdin" : one_word(fs::path(source).stem())].insert(source);
  std::map<std::string, std::string> keys;
  for (const auto& [name, files] : by_name) {
    std::set<std::string> paths;
    for (const std::string& file : files)
      paths.insert(one_word(fs::path(file).replace_extension()));
    for (const std::string& file : files) {
      keys[file] = files.size() == 1
                       ? name
                       : one_word(paths.size() == files.size() ? fs::path(file).replace_extension()
                                                               : fs::path(file));
    }
  }
  return keys;
}

/// 0 unless the name is that of a regular file, which can be measured and read twice.
double SizeOfFile(const std::string& name) {
  std::error_code error;
  const uintmax_t size = name == "-" ? 0 : fs::file_size(name, error);
  return error ? 0 : static_cast<double>(size);
}

/// Audio files count by their sizes. Among tables and corpora, all sources count alike.
std::vector<JobPart> PartsOf(std::span<const std::string> sources) {
  std::vector<double> weights;
  for (const std::string& source : sources)
    weights.push_back(DataListing::IsCorpus(source) ? 0 : SizeOfFile(source));
  if (std::ranges::count(weights, 0) > 0) std::ranges::fill(weights, 1);
  const double total = std::reduce(weights.begin(), weights.end());
  std::vector<JobPart> parts;
  for (double before = 0; const double weight : weights) {
    parts.push_back({before / total, weight / total});
    before += weight;
  }
  return parts;
}

/// 0 if it comes from a pipe.
size_t LinesOfScript(const std::string& name) {
  if (SizeOfFile(name) == 0) return 0;
  size_t count = 0;
  std::string line;
  for (Input script(name); script.ReadLine(line);) count += Trim(line).empty() ? 0 : 1;
  return count;
}

/// A clip that names its channel keeps to that.
std::vector<AudioClip> OnEachChannel(const std::vector<AudioClip>& clips, int channels) {
  std::vector<AudioClip> each;
  for (const AudioClip& clip : clips) {
    if (clip.channel >= 0) each.push_back(clip);
    for (int channel = 0; clip.channel < 0 && channel < channels; ++channel) {
      each.push_back(clip);
      each.back().channel = channel;
    }
  }
  return each;
}

int ChannelOf(const AudioSources::Settings& settings) {
  if (settings.TakesAllChannels()) return -1;
  const int channel = ParseNumber<int>(settings.channel).value_or(-2);
  Require(channel >= -1, "--channel: found {}, expected a number from 0, -1 for the mix, or all",
          Quoted(settings.channel));
  return channel;
}

}  // namespace

void AudioSources::Settings::Register(Options& options) {
  options.Add("sample-frequency", &raw_rate,
              "Rate of raw samples on standard input; 0 is the model's", Options::kNotNegative);
  options.Add(
      "channel", &channel,
      "Channel to use, from 0; -1 mixes them; in nnet-transcribe, all makes each a speaker");
  options.AddChoice("split", &split, {"auto", "train", "valid", "test", "all"},
                    "Part of a corpus that has splits; auto is test if it has one");
}

AudioSources::AudioSources(Settings settings, int model_rate, Consumer& consumer)
    : settings_(std::move(settings)), channel_(ChannelOf(settings_)), consumer_(consumer) {
  if (settings_.raw_rate == 0) settings_.raw_rate = model_rate;
}

void AudioSources::Try(FunctionRef<void()> work) {
  try {
    work();
  } catch (const Error& error) {
    consumer_.Flush();  // This throws again if it was the output that failed.
    NoteFailure(error.what());
  }
}

void AudioSources::NoteFailure(const std::string& message) {
  if (is_first_pass_) return;
  if (failures_++ == 0) {
    first_failure_ = message;
  } else {
    LINNET_WARN("{}", message);
  }
}

void AudioSources::Finish() {
  consumer_.Finish();
  progress_.Hide();
  for (const std::string& message : consumer_.TakeFailures()) NoteFailure(message);
  Require(
      failures_ == 0, "{}{}", first_failure_,
      failures_ > 1 ? fmt::format("\n{} more failed, as the warnings say.", failures_ - 1) : "");
}

void AudioSources::Read(std::span<const std::string> sources) {
  const std::map<std::string, std::string> keys = KeysOf(sources);
  consumer_.Expect(keys.size());
  const std::vector<JobPart> parts = PartsOf(sources);
  for (size_t index = 0; index < sources.size(); ++index)
    Try([&] { ReadSource(sources[index], keys.at(sources[index]), parts[index]); });
  Finish();
}

void AudioSources::Read(const DataListing& listing) {
  Try([&] { ReadCorpus(listing, {0, 1}); });
  Finish();
}

void AudioSources::ReadSource(const std::string& source, const std::string& key, JobPart part) {
  consumer_.StartSource(nullptr);
  if (TableName::IsSpecifier(source)) {
    const TableName name = TableName::ForReading(source);
    if (name.has_archive) {
      ReadArchive(name, part);
    } else {
      ReadScript(name, part);
    }
  } else if (DataListing::IsCorpus(source)) {
    DataProblems problems;
    const DataListing listing(source, {.needs_targets = false, .split = settings_.split}, problems);
    if (listing.audio.empty()) problems.Report(/*warns=*/false);
    ReadCorpus(listing, part);
    problems.Report(/*warns=*/false);
  } else {
    ReadFile(source, key, part);
  }
}

void AudioSources::Add(const Origin& origin, AudioReader& reader, JobPart part,
                       const Input* live_input) {
  progress_.Show(part, 0, origin.key);
  if (origin.takes_turns && origin.channel < 0) {
    AddEachChannel(origin, reader, part, live_input);
    return;
  }
  ChannelMixer mixer(origin.channel, reader.Name().empty() ? origin.key : reader.Name());
  std::vector<float> samples;
  consumer_.Add({origin, static_cast<double>(reader.Rate()), live_input, [&] {
                   progress_.Show(part, reader.ShareRead(), origin.key);
                   const Audio* block = reader.Next();
                   samples = block != nullptr ? mixer.Pick(*block) : std::vector<float>();
                   return std::span(samples);
                 }});
}

/// A pipe can be read only once, so the other channels are put aside while the first is heard.
void AudioSources::AddEachChannel(Origin origin, AudioReader& reader, JobPart part,
                                  const Input* live_input) {
  const int channels = reader.Channels();
  std::vector<SampleSpool> others(channels - 1);
  std::vector<float> first;
  const auto next_of_first = [&] {
    progress_.Show(part.Piece(0, channels), reader.ShareRead(), origin.key);
    const Audio* block = reader.Next();
    if (block == nullptr) return std::span<const float>();
    for (int channel = 1; channel < channels; ++channel)
      others[channel - 1].Write(block->Channel(channel));
    first = block->Channel(0);
    return std::span<const float>(first);
  };
  const auto add = [&](int channel, const auto& next) {
    origin.channel = channel;
    origin.is_part = channel + 1 < channels;
    consumer_.Add({origin, static_cast<double>(reader.Rate()), live_input, next});
  };
  add(0, next_of_first);
  for (int channel = 1; channel < channels; ++channel) {
    SampleSpool& spool = others[channel - 1];
    spool.Rewind();
    add(channel, [&] {
      progress_.Show(part.Piece(channel, channels), spool.ShareRead(), origin.key);
      return spool.Next();
    });
  }
}

Origin AudioSources::OriginOfWhole(const std::string& key) const {
  return {.key = key,
          .recording = key,
          .channel = channel_,
          .takes_turns = settings_.TakesAllChannels()};
}

void AudioSources::ReadFile(const std::string& source, const std::string& key, JobPart part) {
  Input input(source);
  AtPosition(input.Name(), [&] {
    const bool is_live = input.WholeFilePath().empty();
    if (is_live) {
      consumer_.Flush();
      progress_.Hide();
    }
    const InterruptEndsInput interrupt(/*enabled=*/source == "-");
    AudioReader reader(input, source == "-" ? settings_.raw_rate : 0);
    Add(OriginOfWhole(key), reader, is_live ? JobPart() : part, is_live ? &input : nullptr);
    input.Finish();
  });
}

void AudioSources::ReadArchive(const TableName& name, JobPart part) {
  const double size = SizeOfFile(name.archive);
  TableCursor table(name);
  const auto add = [&](ValueSource& value) {
    const auto place = [&] {
      return part.start + part.size * (1 - static_cast<double>(value.input.KnownSize()) / size);
    };
    const double start = size > 0 ? place() : 0;
    // By now the whole entry has been taken from the archive.
    ReadInBlocks(value, [&](AudioReader& reader) {
      Add(OriginOfWhole(table.Key()), reader,
          size > 0 ? JobPart{start, place() - start} : JobPart());
    });
  };
  while (table.Next(add)) {
    if (!table.MoreHasArrived()) consumer_.Flush();
  }
}

void AudioSources::ReadScript(const TableName& name, JobPart part) {
  const size_t count = LinesOfScript(name.script);
  consumer_.Expect(count);
  ScriptOpener opener;
  size_t index = 0;
  for (Input script(name.script); const auto line = ReadKeyedLine(script); ++index) {
    const JobPart own = index < count ? part.Piece(index, count) : JobPart();
    const auto add = [&](ValueSource& value) {
      ReadInBlocks(value, [&](AudioReader& reader) { Add(OriginOfWhole(line->key), reader, own); });
    };
    Try([&] {
      if (!opener.Read(*line, add, name.permissive)) consumer_.Flush();
    });
    if (!script.MoreHasArrived()) consumer_.Flush();
  }
}

void AudioSources::ReadCorpus(const DataListing& listing, JobPart part) {
  Require(!listing.audio.empty(), "{}: found no audio, expected wav.scp or audio files",
          listing.folder);
  if (!listing.split.empty()) LINNET_LOG("Reading {}", listing.Description());
  if (Consumer* first = consumer_.StartSource(&listing)) {
    progress_.Hide();
    AudioSources first_pass(settings_, settings_.raw_rate, *first);
    first_pass.is_first_pass_ = true;
    first_pass.ReadRecordings(listing, part);
  }
  ReadRecordings(listing, part);
}

void AudioSources::ReadRecordings(const DataListing& listing, JobPart part) {
  std::vector<std::vector<size_t>> recordings = ClipsByRecording(listing);
  std::erase_if(recordings, [](const std::vector<size_t>& clips) { return clips.empty(); });
  consumer_.Expect(recordings.size());
  for (size_t index = 0; index < recordings.size(); ++index) {
    std::vector<AudioClip> clips;
    for (const size_t clip : recordings[index]) clips.push_back(listing.clips[clip]);
    const KeyedLine& recording = listing.audio[clips[0].recording];
    Try([&] {
      ReadRecording(recording, [&](AudioReader& reader) {
        AddClips(recording.key, reader, clips, part.Piece(index, recordings.size()));
      });
    });
  }
}

void AudioSources::AddClips(const std::string& recording, AudioReader& reader,
                            std::vector<AudioClip> clips, JobPart part) {
  const auto origin_of = [&](const AudioClip& clip) {
    return Origin{clip.key,         recording,
                  clip.start,       clip.channel >= 0 ? clip.channel : channel_,
                  clips.size() > 1, settings_.TakesAllChannels()};
  };
  if (clips.size() == 1 && clips[0].start == 0 && clips[0].end < 0) {
    Add(origin_of(clips[0]), reader, part);
    return;
  }
  if (settings_.TakesAllChannels()) clips = OnEachChannel(clips, reader.Channels());
  std::vector<size_t> all(clips.size());
  std::iota(all.begin(), all.end(), 0);
  DataProblems problems;
  ReadClips(reader, clips, all, channel_, reader.Rate(), problems, [&](const ClipSamples& clip) {
    progress_.Show(part, reader.ShareRead(), recording);
    std::span<const float> left = clip.samples;
    consumer_.Add({origin_of(clips[clip.clip]), static_cast<double>(reader.Rate()), nullptr,
                   [&] { return std::exchange(left, {}); }});
  });
  problems.Report(/*warns=*/false);
}

}  // namespace linnet
