// Tells which layout a folder has, and reads those in which the files themselves are the list.
#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <functional>

#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/data/folder-files.h"
#include "linnet/data/label-tracks.h"
#include "linnet/data/layouts.h"
#include "linnet/data/splits.h"

namespace linnet {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPlainLayout = "a folder of audio";

std::vector<KeyedLine> LinesOf(const fs::path& file) {
  std::vector<KeyedLine> lines;
  for (Input input(file.native()); auto line = ReadKeyedLine(input);)
    lines.push_back(std::move(*line));
  return lines;
}

std::string WholeTranscript(const fs::path& file) {
  std::string words;
  for (const KeyedLine& line : LinesOf(file)) words += fmt::format("{} {} ", line.key, line.rest);
  return words;
}

/// Empty if it has none.
std::string FirstLine(const fs::path& file) {
  Input input(file.native());
  input.TrySkip(kByteOrderMark);
  std::string line;
  while (Trim(line).empty() && input.ReadLine(line)) {
  }
  return std::string(Trim(line));
}

bool IsAboutTheCorpus(const fs::path& file) {
  static const std::vector<std::string> names =
      Split("readme license licence copying books chapters speakers validation_list testing_list");
  return std::ranges::count(names, ToLower(file.stem().native())) > 0;
}

class FolderLister {
 public:
  FolderLister(const fs::path& folder, const ListingOptions& options, DataProblems& problems)
      : folder_(folder), options_(options), problems_(problems), files_(FilesUnder(folder)) {}

  ItemList List() {
    const auto metadata = FilesWhere([](const fs::path& file) {
      return FileNameOf(file) == "metadata.csv" || FileNameOf(file) == "metadata.jsonl";
    });
    if (!metadata.empty() && !PairsWithoutTable(metadata[0])) return ListTables(metadata);
    RefuseParquet();
    ListAudio();
    if (options_.needs_targets) FindTargets();
    FindSplits();
    if (options_.needs_targets && list_.targets == Targets::kUtteranceLabels) LabelByFolder();
    return std::move(list_);
  }

 private:
  std::vector<fs::path> FilesWhere(const std::function<bool(const fs::path&)>& test) const {
    std::vector<fs::path> found;
    std::ranges::copy_if(files_, std::back_inserter(found), test);
    return found;
  }

  void RefuseParquet() const {
    const auto tables =
        FilesWhere([](const fs::path& file) { return FileNameOf(file) == "metadata.parquet"; });
    if (tables.empty() || !options_.needs_targets) return;
    throw Error(
        "{}: Linnet does not read Parquet. Convert it to metadata.csv, as in Python with "
        "pandas.read_parquet('metadata.parquet').to_csv('metadata.csv', index=False)",
        tables[0].native());
  }

  /// A metadata.csv that is not Hugging Face's may lie beside audio that has targets of its own.
  bool PairsWithoutTable(const fs::path& table) const {
    if (!HasExtension(table, ".csv") ||
        ToLower(FirstLine(table)).find("file_name") != std::string::npos)
      return false;
    return options_.wanted == Targets::kUtteranceLabels ||
           std::ranges::any_of(files_, [&](const fs::path& file) {
             return IsAudioName(file) && fs::exists(fs::path(file).replace_extension(".txt"));
           });
  }

  /// `paths` are the items', within the folder.
  void AssignSplits(const std::vector<fs::path>& paths, bool folders_are_classes) {
    splits_ = AtPosition(folder_.native(),
                         [&] { return SplitsOf(paths, folders_are_classes, options_); });
    for (size_t index = 0; index < paths.size(); ++index)
      list_.items[index].split = splits_[index].name;
  }

  ItemList ListTables(const std::vector<fs::path>& tables) {
    const fs::path root = NormalPath(folder_);
    ListingOptions options = options_;
    std::vector<fs::path> paths;
    for (const fs::path& table : tables) {
      ItemList part = ListManifest(NormalPath(table), root, options, problems_);
      // A table lies in its split's folder, or else serves all the splits.
      const fs::path own = table.lexically_relative(folder_);
      const bool names_split = !SplitOfFolders(own, /*has_class=*/false).name.empty();
      for (const Item& item : part.items) {
        const fs::path audio = fs::path(item.path).lexically_relative(root);
        paths.push_back(names_split || audio.native().starts_with("../") ? own : audio);
      }
      options.wanted = part.targets;
      std::ranges::move(part.items, std::back_inserter(list_.items));
      part.items = std::move(list_.items);
      list_ = std::move(part);
    }
    AssignSplits(paths, /*folders_are_classes=*/false);
    return std::move(list_);
  }

  std::vector<std::string> PartsOf(const fs::path& file) const {
    const fs::path inside = file.lexically_relative(folder_);
    return {inside.begin(), inside.end()};
  }

  void FindSplits() {
    splits_.resize(list_.items.size());
    if (SplitByLists()) return;
    std::vector<fs::path> paths;
    for (const Item& item : list_.items)
      paths.push_back(fs::path(item.path).lexically_relative(folder_));
    // Without targets, it is not known whether the folders are classes.
    AssignSplits(paths, !options_.needs_targets || list_.targets == Targets::kUtteranceLabels);
  }

  void ListAudio() {
    std::vector<fs::path> audio = AudioAmong(files_);
    const fs::path noises = folder_ / "_background_noise_" / "";
    std::erase_if(audio,
                  [&](const fs::path& file) { return file.native().starts_with(noises.native()); });
    Require(!audio.empty(), "{}: expected wav.scp, feats.scp or audio files in this folder",
            folder_.native());
    is_librispeech_ = std::ranges::any_of(files_, IsChapter);
    list_.layout = is_librispeech_ ? "LibriSpeech's layout" : kPlainLayout;
    list_.items.reserve(audio.size());
    for (const fs::path& file : audio) {
      list_.items.push_back({.key = KeyOfPath(file, is_librispeech_ ? file.parent_path() : folder_),
                             .path = file,
                             .position = file});
    }
  }

  static bool IsChapter(const fs::path& file) { return file.native().ends_with(".trans.txt"); }

  /// False if the folder has no such lists.
  bool SplitByLists() {
    std::map<std::string, std::string> splits;
    for (const auto& [name, split] :
         {std::pair{"validation_list.txt", "valid"}, {"testing_list.txt", "test"}}) {
      if (!fs::exists(folder_ / name)) continue;
      boost::replace_first(list_.layout, kPlainLayout, "Speech Commands' layout");
      for (const KeyedLine& line : LinesOf(folder_ / name)) {
        std::string path = line.key + " " + line.rest;
        std::ranges::replace(path, '\\', '/');
        splits[KeyOfPath((folder_ / Trim(path)).lexically_normal(), folder_.lexically_normal())] =
            split;
      }
    }
    if (splits.empty()) return false;
    for (Item& item : list_.items) {
      const auto listed = splits.find(item.key);
      item.split = listed != splits.end() ? listed->second : "train";
    }
    Require(std::ranges::count(list_.items, "train", &Item::split) < std::ssize(list_.items),
            "{}: validation_list.txt and testing_list.txt name none of the audio files, expected "
            "lines such as yes/1.wav",
            folder_.native());
    return true;
  }

  /// Beside its audio, or else anywhere, if no other has its name.
  void PairTexts() {
    std::map<fs::path, fs::path> by_path;
    std::map<fs::path, std::vector<fs::path>> by_name;
    for (const fs::path& file :
         FilesWhere([](const fs::path& file) { return HasExtension(file, ".txt"); })) {
      by_path[fs::path(file).replace_extension()] = file;
      by_name[file.stem()].push_back(file);
    }
    std::map<fs::path, int> audio_names;
    for (const Item& item : list_.items) ++audio_names[fs::path(item.path).stem()];
    std::set<fs::path> paired;
    for (const Item& item : list_.items) {
      const fs::path stem = fs::path(item.path).stem();
      const auto beside = by_path.find(fs::path(item.path).replace_extension());
      const bool is_unique = by_name[stem].size() == 1 && audio_names[stem] == 1;
      texts_.push_back(beside != by_path.end() ? beside->second
                       : is_unique             ? by_name[stem][0]
                                               : fs::path());
      paired.insert(texts_.back());
    }
    for (const auto& [stem, file] : by_path) {
      if (!paired.contains(file) && !IsAboutTheCorpus(file)) unpaired_texts_.push_back(file);
    }
  }

  /// Throws if only some are.
  bool TextsAreTracks() {
    std::array<fs::path, 2> examples;  // Of a transcript, and of a track.
    for (const fs::path& file : texts_) {
      const std::string line = file.empty() ? "" : FirstLine(file);
      if (!line.empty()) examples[IsLabelTrack(file) ? 1 : 0] = file;
    }
    Require(examples[0].empty() || examples[1].empty(),
            "found a transcript in {} and a label track in {}, expected one kind; --targets=text "
            "or frames says which",
            examples[0].native(), examples[1].native());
    return !examples[1].empty();
  }

  void FindTargets() {
    if (is_librispeech_ &&
        options_.wanted.value_or(Targets::kTranscripts) == Targets::kTranscripts) {
      ReadChapters();
      return;
    }
    PairTexts();
    const bool has_texts = std::ranges::count(texts_, fs::path()) < std::ssize(texts_);
    const auto rttm = FilesWhere([&](const fs::path& file) { return HasExtension(file, ".rttm"); });
    if (options_.wanted) {
      list_.targets = *options_.wanted;
    } else if (has_texts) {
      list_.targets = TextsAreTracks() ? Targets::kFrameClasses : Targets::kTranscripts;
    } else {
      list_.targets = rttm.empty() ? Targets::kUtteranceLabels : Targets::kFrameClasses;
    }
    if (list_.targets == Targets::kUtteranceLabels) return;  // They depend on the splits.
    if (list_.targets == Targets::kFrameClasses && !rttm.empty()) {
      ReadRttmFiles(rttm);
    } else {
      Require(has_texts, "{}: expected a .txt beside each audio file{}", folder_.native(),
              list_.targets == Targets::kFrameClasses ? ", .rttm files, or wav.scp and targets.ark"
                                                      : "");
      ReadTexts();
    }
  }

  void ReadTexts() {
    const bool are_tracks = list_.targets == Targets::kFrameClasses;
    list_.layout += are_tracks ? " with label tracks" : " with .txt files";
    list_.targets_name = "a .txt file";
    for (size_t index = 0; Item & item : list_.items) {
      const fs::path& file = texts_[index++];
      if (file.empty()) continue;
      problems_.Try([&] {
        if (are_tracks) item.track = ReadLabelTrack(file);
        if (!are_tracks) item.label = {"", WholeTranscript(file), file};
      });
    }
    for (const fs::path& file : unpaired_texts_)
      list_.unpaired.push_back({KeyOfPath(file, folder_), "", file});
  }

  void ReadChapters() {
    list_.targets_name = "a .trans.txt file";
    std::map<std::string, KeyedLine> transcripts;
    for (const fs::path& file : FilesWhere(IsChapter)) {
      problems_.Try([&] {
        for (const KeyedLine& line : ReadKeyedLines(file.native())) transcripts[line.key] = line;
      });
    }
    for (Item& item : list_.items) {
      item.speaker = item.key.substr(0, item.key.find('-'));
      if (auto line = transcripts.extract(item.key)) item.label = line.mapped();
    }
    for (const auto& [key, line] : transcripts) list_.unpaired.push_back(line);
  }

  void ReadRttmFiles(const std::vector<fs::path>& files) {
    list_.layout += " with RTTM";
    list_.targets_name = "an .rttm file";
    std::map<std::string, std::vector<Span>> tracks;
    for (const fs::path& file : files) {
      problems_.Try([&] { ReadRttm(file, tracks); });
      // A recording without speech has an empty file.
      if (FirstLine(file).empty()) tracks[file.stem()];
    }
    for (Item& item : list_.items) {
      const fs::path path = item.path;
      for (const std::string& name : {item.key, path.stem().native(), path.filename().native()}) {
        if (auto track = tracks.extract(name)) item.track = std::move(track.mapped());
      }
    }
    for (const auto& [key, track] : tracks) list_.unpaired.push_back({key, "", files[0]});
  }

  /// A file that names many of the recordings is likely to hold their targets.
  void RefuseOtherTargets() const {
    constexpr size_t kMostRead = 1 << 16;
    constexpr size_t kEnough = 20;
    std::set<std::string> names;
    for (const Item& item : list_.items) names.insert(fs::path(item.path).stem());
    const auto refuse = [&](const fs::path& file) {
      throw Error(
          "{}: found {}, which may hold transcripts, but pairs with no audio file. Put a .txt "
          "beside each recording, or give --targets=labels if the subfolders are the classes.",
          folder_.native(), file.native());
    };
    if (2 * unpaired_texts_.size() >= list_.items.size() && unpaired_texts_.size() > 1)
      refuse(unpaired_texts_[0]);
    for (const fs::path& file : files_) {
      if (HasExtension(file, ".lab .textgrid .wrd .srt .vtt") && names.contains(file.stem()))
        refuse(file);
      if (!HasExtension(file, ".txt .csv .tsv .json .jsonl .stm .trn") || IsAboutTheCorpus(file))
        continue;
      std::set<std::string> named;
      for (const std::string& word :
           Split(Input(file.native()).ReadUpTo(kMostRead), " \t\r\n,;|\"()")) {
        if (names.contains(fs::path(word).stem())) named.insert(fs::path(word).stem());
      }
      if (named.size() < std::min(kEnough, (names.size() + 1) / 2)) continue;
      Require(!HasExtension(file, ".csv .tsv .json .jsonl"),
              "{}: found {}, which lists its recordings. If that is a manifest, name it in place "
              "of the folder. Give --targets=labels if the subfolders are the classes.",
              folder_.native(), file.native());
      refuse(file);
    }
    if (!unpaired_texts_.empty())
      LINNET_WARN("Ignoring {} text files that belong to no audio, such as {}",
                  unpaired_texts_.size(), unpaired_texts_[0].native());
  }

  void LabelByFolder() {
    if (!options_.wanted) RefuseOtherTargets();
    list_.layout += ", with a subfolder for each label";
    list_.targets_name = "a label's subfolder";
    for (size_t index = 0; index < list_.items.size(); ++index) {
      Item& item = list_.items[index];
      const std::vector<std::string> parts = PartsOf(item.path);
      // The folder inside the split's, as in train/yes, or else the one around it, as in yes/train.
      const int split_depth = splits_[index].depth;
      const int depth = split_depth + 2 < std::ssize(parts) ? split_depth + 1 : split_depth - 1;
      if (depth < 0) continue;
      problems_.Try([&] {
        AtPosition(item.path, [&] { RequireText(parts[depth]); });
        item.label = {"", Join(Split(parts[depth]), "_"), item.path};
      });
      if (const size_t end = parts.back().find("_nohash_"); end != std::string::npos)
        item.speaker = parts.back().substr(0, end);
    }
  }

  const fs::path& folder_;
  const ListingOptions& options_;
  DataProblems& problems_;
  std::vector<fs::path> files_;
  ItemList list_;
  bool is_librispeech_ = false;
  std::vector<FileSplit> splits_;  // For each item.
  std::vector<fs::path> texts_;    // For each item; empty if it has none.
  std::vector<fs::path> unpaired_texts_;
};

/// Its other lists repeat these, or hold clips that nobody has checked.
ItemList ListCommonVoice(const fs::path& folder, const ListingOptions& options,
                         DataProblems& problems) {
  const fs::path root = NormalPath(folder);
  if (!fs::exists(root / "train.tsv") && fs::exists(root / "validated.tsv"))
    return ListManifest(root / "validated.tsv", root, options, problems);
  ItemList list;
  for (const char* name : {"test.tsv", "dev.tsv", "train.tsv"}) {
    if (!fs::exists(root / name) || LinesOf(root / name).size() < 2) continue;
    // A fault in a split that is not wanted is none of this run's.
    DataProblems of_others;
    const std::string split = SplitNamed(name);
    const bool is_wanted = options.split == split || options.split == "all" ||
                           (options.split == "auto" && split == "test");
    ItemList part = ListManifest(root / name, root, options, is_wanted ? problems : of_others);
    for (Item& item : part.items) item.split = split;
    std::ranges::move(list.items, std::back_inserter(part.items));
    list = std::move(part);
  }
  return list;
}

}  // namespace

ItemList ListFolder(const fs::path& folder, const ListingOptions& options, DataProblems& problems) {
  const auto exists = [&](const char* name) { return fs::exists(folder / name); };
  if (exists("clips") &&
      std::ranges::any_of(std::array{"train.tsv", "test.tsv", "validated.tsv"}, exists))
    return ListCommonVoice(folder, options, problems);
  return FolderLister(folder, options, problems).List();
}

}  // namespace linnet
