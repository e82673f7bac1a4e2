#include "linnet/data/data-listing.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "linnet/base/text.h"
#include "linnet/feat/audio-reader.h"
#include "linnet/io/table-reader.h"

namespace linnet {
namespace {

namespace fs = std::filesystem;

std::string_view FileOf(Targets targets) {
  return targets == Targets::kTranscripts    ? "text"
         : targets == Targets::kFrameClasses ? "targets.ark"
                                             : "utt2label";
}

std::string OneWord(const std::string& name) { return Join(Split(name), "_"); }

bool IsAudioName(const fs::path& path) {
  static const std::vector<std::string> endings =
      Split(".wav .flac .ogg .oga .opus .mp3 .aif .aiff .aifc .au .snd .sph .caf .w64 .rf64");
  return std::ranges::count(endings, ToLower(path.extension().native())) > 0;
}

/// Sorted, and without hidden files and folders.
std::vector<fs::path> FilesUnder(const std::string& folder) {
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator entry(folder,
                                              fs::directory_options::follow_directory_symlink);
       entry != fs::end(entry); ++entry) {
    if (entry->path().filename().native().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory()) {
      files.push_back(entry->path());
    }
  }
  std::ranges::sort(files);
  return files;
}

std::string WholeTranscript(const std::string& path) {
  std::string words;
  for (Input input(path); const auto line = ReadKeyedLine(input);)
    words += fmt::format("{} {} ", line->key, line->rest);
  return words;
}

}  // namespace

DataListing::DataListing(const std::string& folder, std::optional<Targets> wanted,
                         DataProblems& problems)
    : folder(folder) {
  if (access(folder.c_str(), X_OK) != 0)
    throw Error("cannot open the data folder '{}': {}", folder, SystemError());
  if (!Has("wav.scp") && !Has("feats.scp")) {
    ListPlainFolder(wanted, problems);
    return;
  }
  for (const Targets kind :
       {Targets::kFrameClasses, Targets::kUtteranceLabels, Targets::kTranscripts}) {
    if (!wanted && Has(FileOf(kind))) wanted = kind;
  }
  if (!wanted) throw Error("{}: expected text, targets.ark or utt2label in this folder", folder);
  targets = *wanted;
  targets_name = PathOf(FileOf(targets));
  if (Has("wav.scp")) audio = Read("wav.scp", problems);
  if (targets != Targets::kFrameClasses) labels = Read(FileOf(targets), problems);
}

void DataListing::ListPlainFolder(std::optional<Targets> wanted, DataProblems& problems) {
  const std::vector<fs::path> files = FilesUnder(folder);
  std::map<fs::path, fs::path> transcripts;
  for (const fs::path& file : files) {
    if (ToLower(file.extension().native()) == ".txt")
      transcripts[fs::path(file).replace_extension()] = file;
  }
  const auto has_transcript = [&](fs::path file) {
    return IsAudioName(file) && transcripts.contains(file.replace_extension());
  };
  targets = wanted.value_or(std::ranges::any_of(files, has_transcript) ? Targets::kTranscripts
                                                                       : Targets::kUtteranceLabels);
  Require(targets != Targets::kFrameClasses,
          "{}: frame classes need wav.scp or feats.scp, and targets.ark", folder);
  targets_name = targets == Targets::kTranscripts ? "a .txt file" : "a label's subfolder";
  for (const fs::path& file : files) {
    const fs::path inside = file.lexically_relative(folder).replace_extension();
    const std::string key = OneWord(inside);
    if (IsAudioName(file)) audio.push_back({key, file, file});
    problems.Try([&] {
      if (targets == Targets::kTranscripts && ToLower(file.extension().native()) == ".txt") {
        labels.push_back({key, WholeTranscript(file), file});
      } else if (targets == Targets::kUtteranceLabels && IsAudioName(file) &&
                 inside.has_parent_path()) {
        AtPosition(file.native(), [&] { RequireText(inside.begin()->native()); });
        labels.push_back({key, OneWord(*inside.begin()), file});
      }
    });
  }
  Require(!audio.empty(), "{}: expected wav.scp, feats.scp or audio files in this folder", folder);
  SortByKey(audio, [&](const std::string& message) { problems.AddError(message); });
  SortByKey(labels, [](const std::string& /*named_with_the_audio*/) {});
}

std::string DataListing::PathOf(std::string_view file) const { return fs::path(folder) / file; }

bool DataListing::Has(std::string_view file) const {
  return access(PathOf(file).c_str(), F_OK) == 0;
}

std::vector<KeyedLine> DataListing::Read(std::string_view file, DataProblems& problems) const {
  constexpr int kMostBadLines = 10;  // With more in a row, the fault is the whole file's.
  Input input(PathOf(file));
  std::vector<KeyedLine> lines;
  for (int bad = 0; bad < kMostBadLines && input.Peek() != Input::kEnd;) {
    const bool good = problems.Try([&] {
      if (auto line = ReadKeyedLine(input)) lines.push_back(std::move(*line));
    });
    bad = good ? 0 : bad + 1;
  }
  if (lines.empty())
    problems.AddError(PathOf(file) + " has no lines of a key, a space and a value");
  WarnOfQuotes(lines);
  SortByKey(lines, [&](const std::string& message) { problems.AddError(message); });
  return lines;
}

std::optional<int> DataListing::SampleRate() const {
  std::optional<int> rate;
  DataProblems named_later;
  for (size_t index = 0; index < audio.size() && !rate; ++index) {
    named_later.Try([&] {
      ScriptOpener().Read(audio[index], [&](ValueSource& source) {
        ReadInBlocks(source, [&](AudioReader& reader) { rate = reader.Rate(); });
      });
    });
  }
  return rate;
}

}  // namespace linnet
