#include "linnet/data/data-listing.h"

#include <unistd.h>

#include <algorithm>

#include "linnet/base/letter-case.h"
#include "linnet/base/text.h"
#include "linnet/base/unicode.h"
#include "linnet/data/clip-reader.h"
#include "linnet/data/layouts.h"

namespace linnet {
namespace {

namespace fs = std::filesystem;

bool IsManifest(const std::string& source) {
  return std::ranges::count(Split(".json .jsonl .csv .tsv"),
                            ToLower(fs::path(source).extension().native())) > 0;
}

void KeepSplit(const std::string& wanted, std::vector<Item>& items, DataListing& listing) {
  for (const Item& item : items) {
    if (!item.split.empty()) listing.splits.insert(item.split);
  }
  if (listing.splits.empty() || wanted == "all" ||
      (wanted == "auto" && !listing.splits.contains("test")))
    return;
  listing.split = wanted == "auto" ? "test" : wanted;
  Require(listing.splits.contains(listing.split),
          "{}: found the splits {}, expected {}. To use another, name its own folder or file.",
          listing.folder, Join({listing.splits.begin(), listing.splits.end()}, " and "),
          listing.split);
  std::erase_if(items, [&](const Item& item) { return item.split != listing.split; });
}

void TakeItems(ItemList list, const ListingOptions& options, DataListing& listing,
               DataProblems& problems) {
  listing.layout = list.layout;
  listing.targets = list.targets;
  listing.targets_name = list.targets_name;
  KeepSplit(options.split, list.items, listing);
  std::ranges::stable_sort(list.items, {}, &Item::key);
  std::map<std::string, size_t> recordings;
  for (Item& item : list.items) {
    if (!listing.clips.empty() && listing.clips.back().key == item.key) {
      problems.AddError(fmt::format("{}: the key {} was already used at {}", item.position,
                                    Quoted(item.key), listing.clips.back().position));
      continue;
    }
    const auto [recording, is_new] = recordings.try_emplace(item.path, listing.audio.size());
    if (is_new) listing.audio.push_back({item.key, item.path, item.position});
    listing.clips.push_back({item.key, item.position, recording->second, item.start, item.end,
                             /*channel=*/-1, item.end_is_limit});
    if (item.label) listing.labels.push_back({item.key, item.label->rest, item.label->position});
    if (item.track) listing.tracks[item.key] = std::move(*item.track);
    if (!item.speaker.empty()) listing.speakers[item.key] = item.speaker;
  }
  for (const KeyedLine& line : list.unpaired) {
    problems.Skip("they have targets but no audio or features",
                  fmt::format("{}: '{}'", line.position, line.key));
  }
  SortByKey(listing.labels, [](const std::string& /*named_with_the_audio*/) {});
}

void NormalizeTargets(const ListingOptions& options, DataListing& listing, DataProblems& problems) {
  const auto as_label = [](const std::string& text) {
    return Join(Split(NormalizeText(text)), "_");
  };
  for (KeyedLine& line : listing.labels) {
    problems.Try([&] {
      line.rest = AtPosition(line.position, [&] {
        return listing.targets == Targets::kTranscripts ? options.text.Apply(line.rest)
                                                        : NormalizeText(line.rest);
      });
    });
  }
  for (auto& [key, track] : listing.tracks) {
    for (Span& span : track)
      span.label = as_label(options.single_class.empty() ? span.label : options.single_class);
  }
}

}  // namespace

void TextOptions::Register(Options& options) {
  options.AddChoice("case", &letter_case, {"keep", "lower", "upper"},
                    "Letter case to fold transcripts to");
  options.Add("drop-punctuation", &drop_punctuation, "Take the punctuation out of transcripts");
}

std::string TextOptions::Apply(std::string_view text) const {
  std::string plain = NormalizeText(text);
  if (drop_punctuation) plain = DropPunctuation(plain);
  if (letter_case == "keep") return plain;
  return NormalizeText(letter_case == "lower" ? LowerCase(plain) : UpperCase(plain));
}

fs::path NormalPath(const fs::path& path) {
  const fs::path whole = fs::absolute(path);
  // After a symbolic link, ".." does not lead back to where the link lies.
  if (std::ranges::count(whole, fs::path("..")) == 0) return whole.lexically_normal();
  std::error_code error;
  const fs::path folder = fs::weakly_canonical(whole.parent_path(), error);
  return error ? whole : (folder / whole.filename()).lexically_normal();
}

std::string KeyOfPath(const fs::path& file, const fs::path& root) {
  fs::path inside = file.lexically_relative(root);
  if (inside.empty() || *inside.begin() == "..") inside = file.relative_path();
  return Join(Split(inside.replace_extension().native()), "_");
}

bool DataListing::IsCorpus(const std::string& source) {
  std::error_code error;
  return fs::is_directory(source, error) || (IsManifest(source) && !TableName::IsSpecifier(source));
}

DataListing::DataListing(const std::string& source, const ListingOptions& options,
                         DataProblems& problems)
    : folder(source) {
  if (IsManifest(source) && !fs::is_directory(source)) {
    const fs::path file = NormalPath(source);
    TakeItems(ListManifest(file, file.parent_path(), options, problems), options, *this, problems);
  } else if (access(source.c_str(), X_OK) != 0 || !fs::is_directory(source)) {
    throw Error("cannot open the data folder '{}': {}", source,
                fs::exists(source) ? "expected a folder, or a manifest in .jsonl, .csv or .tsv"
                                   : SystemError());
  } else if (Has("wav.scp") || Has("feats.scp")) {
    ListKaldiFolder(options, *this, problems);
  } else {
    TakeItems(ListFolder(source, options, problems), options, *this, problems);
  }
  NormalizeTargets(options, *this, problems);
}

std::string DataListing::Description() const {
  return fmt::format("{}: {}{}", folder, layout,
                     split.empty() ? "" : fmt::format(", its {} split", split));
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
    named_later.Try(
        [&] { ReadRecording(audio[index], [&](AudioReader& reader) { rate = reader.Rate(); }); });
  }
  return rate;
}

}  // namespace linnet
