#include "linnet/app/transcribe/audio-sources.h"

#include <filesystem>

#include "linnet/app/transcribe/interrupt.h"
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

}  // namespace

void AudioSources::Settings::Register(Options& options) {
  options.Add("sample-frequency", &raw_rate,
              "Rate of raw samples on standard input; 0 is the model's", Options::kNotNegative);
  options.Add("channel", &channel, "Channel to use, from 0; -1 mixes them",
              {-1, Options::kAny.high});
  options.AddChoice("split", &split, {"auto", "train", "valid", "test", "all"},
                    "Part of a corpus that has splits; auto is test if it has one");
}

AudioSources::AudioSources(Settings settings, int model_rate, Consumer& consumer)
    : settings_(std::move(settings)), consumer_(consumer) {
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
  if (failures_++ == 0) {
    first_failure_ = message;
  } else {
    LINNET_WARN("{}", message);
  }
}

void AudioSources::Finish() {
  consumer_.Finish();
  for (const std::string& message : consumer_.TakeFailures()) NoteFailure(message);
  Require(
      failures_ == 0, "{}{}", first_failure_,
      failures_ > 1 ? fmt::format("\n{} more failed, as the warnings say.", failures_ - 1) : "");
}

void AudioSources::Read(std::span<const std::string> sources) {
  const std::map<std::string, std::string> keys = KeysOf(sources);
  for (const std::string& source : sources) {
    Try([&] {
      if (TableName::IsSpecifier(source)) {
        ReadTable(source);
      } else if (DataListing::IsCorpus(source)) {
        DataProblems problems;
        const DataListing listing(source, {.needs_targets = false, .split = settings_.split},
                                  problems);
        if (listing.audio.empty()) problems.Report(/*warns=*/false);
        ReadCorpus(listing);
        problems.Report(/*warns=*/false);
      } else {
        ReadFile(source, keys.at(source));
      }
    });
  }
  Finish();
}

void AudioSources::Read(const DataListing& listing) {
  Try([&] { ReadCorpus(listing); });
  Finish();
}

void AudioSources::Add(const Origin& origin, AudioReader& reader, bool is_live) {
  ChannelMixer mixer(origin.channel, reader.Name().empty() ? origin.key : reader.Name());
  std::vector<float> samples;
  consumer_.Add({origin, static_cast<double>(reader.Rate()), is_live, [&] {
                   const Audio* block = reader.Next();
                   samples = block != nullptr ? mixer.Pick(*block) : std::vector<float>();
                   return std::span(samples);
                 }});
}

void AudioSources::ReadFile(const std::string& source, const std::string& key) {
  Input input(source);
  AtPosition(input.Name(), [&] {
    const bool is_live = input.WholeFilePath().empty();
    if (is_live) consumer_.Flush();
    const InterruptEndsInput interrupt(/*enabled=*/source == "-");
    AudioReader reader(input, source == "-" ? settings_.raw_rate : 0);
    Add({key, key, 0, settings_.channel}, reader, is_live);
    input.Finish();
  });
}

void AudioSources::ReadTable(const std::string& specifier) {
  const TableName name = TableName::ForReading(specifier);
  const auto add = [&](const std::string& key, ValueSource& value) {
    ReadInBlocks(value, [&](AudioReader& reader) {
      Add({key, key, 0, settings_.channel}, reader, /*is_live=*/false);
    });
  };
  if (name.has_archive) {
    for (TableCursor table(name);
         table.Next([&](ValueSource& value) { add(table.Key(), value); });) {
      if (!table.MoreHasArrived()) consumer_.Flush();
    }
    return;
  }
  ScriptOpener opener;
  for (Input script(name.script); const auto line = ReadKeyedLine(script);) {
    Try([&] {
      if (!opener.Read(*line, [&](ValueSource& value) { add(line->key, value); }, name.permissive))
        consumer_.Flush();
    });
    if (!script.MoreHasArrived()) consumer_.Flush();
  }
}

void AudioSources::ReadCorpus(const DataListing& listing) {
  Require(!listing.audio.empty(), "{}: found no audio, expected wav.scp or audio files",
          listing.folder);
  if (!listing.split.empty()) LINNET_LOG("Reading {}", listing.Description());
  for (const std::vector<size_t>& clips : ClipsByRecording(listing)) {
    if (clips.empty()) continue;
    const AudioClip& first = listing.clips[clips[0]];
    const KeyedLine& recording = listing.audio[first.recording];
    const auto origin_of = [&](const AudioClip& clip) {
      return Origin{clip.key, recording.key, clip.start,
                    clip.channel >= 0 ? clip.channel : settings_.channel, clips.size() > 1};
    };
    const auto read = [&](AudioReader& reader) {
      if (clips.size() == 1 && first.start == 0 && first.end < 0) {
        Add(origin_of(first), reader, /*is_live=*/false);
        return;
      }
      DataProblems problems;
      ReadClips(
          reader, listing.clips, clips, settings_.channel, reader.Rate(), problems,
          [&](const ClipSamples& clip) {
            std::span<const float> left = clip.samples;
            consumer_.Add({origin_of(listing.clips[clip.clip]), static_cast<double>(reader.Rate()),
                           false, [&] { return std::exchange(left, {}); }});
          });
      problems.Report(/*warns=*/false);
    };
    Try([&] { ReadRecording(recording, read); });
  }
}

}  // namespace linnet
