#include "linnet/app/lm-text.h"

#include <filesystem>

#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/io/field-reader.h"

namespace linnet {
namespace {

bool IsKaldiText(const std::filesystem::path& file) {
  std::error_code error;
  const auto lies_beside = [&](const char* name) {
    return std::filesystem::exists(file.parent_path() / name, error);
  };
  return file.filename() == "text" && (lies_beside("wav.scp") || lies_beside("feats.scp"));
}

/// Sphinx's transcripts end as in "</s> (key)".
std::span<const std::string_view> WithoutSphinxKey(std::span<const std::string_view> fields) {
  const bool has_key = fields.size() >= 2 && fields.back().ends_with(')') &&
                       fields.back().starts_with('(') && fields[fields.size() - 2] == "</s>";
  return fields.first(fields.size() - (has_key ? 1 : 0));
}

/// Sentences soon repeat a first word, and keys never do.
class KeySpotter {
 public:
  void See(std::span<const std::string_view> fields) {
    constexpr int kEnoughLines = 1000;
    if (fields.size() < 2 || lines_ == kEnoughLines) return;
    ++lines_;
    first_words_.Add(fields[0]);
  }

  void WarnOfKeys(const std::string& name) const {
    constexpr int kFewestLines = 20;
    if (lines_ < kFewestLines || first_words_.Size() < lines_) return;
    LINNET_WARN(
        "{0}: the lines' first words, such as {1}, all differ. If they are keys, give the "
        "file as 'ark:{0}'.",
        name, Quoted(first_words_[0]));
  }

 private:
  int lines_ = 0;
  WordTable first_words_;
};

}  // namespace

LmText::LmText(const std::string& source, const std::string& split) {
  if (!DataListing::IsCorpus(source)) {
    file_ = TextTableFile(source);
    has_keys_ = file_ != source || IsKaldiText(file_);
    input_.emplace(file_);
    Require(!input_->StartsWith("\x1f\x8b"),
            "{0}: found a gzip file, expected text; give it as 'gzip -dc {0} |'", input_->Name());
    return;
  }
  DataProblems problems;
  DataListing listing(source, {.wanted = Targets::kTranscripts, .split = split}, problems);
  problems.Report(/*warns=*/true);
  Require(listing.targets == Targets::kTranscripts, "{}: found labels, expected transcripts",
          source);
  LINNET_LOG("Reading {}", listing.Description());
  std::error_code error;
  file_ =
      std::filesystem::is_regular_file(listing.targets_name, error) ? listing.targets_name : source;
  transcripts_ = std::move(listing.labels);
}

Sentences LmText::Read(const TextOptions& text) {
  SentenceCollector collector;
  if (input_) ReadLines(*input_, collector);
  for (const KeyedLine& line : transcripts_) {
    const std::vector<std::string> words = Split(line.rest);
    collector.AddLine(std::vector<std::string_view>(words.begin(), words.end()));
  }
  Sentences sentences = collector.Finish([&](std::string_view field) { return text.Apply(field); });
  Require(sentences.count > 0, "{}: found no words{}, expected a sentence on each line",
          input_ ? input_->Name() : file_, has_keys_ ? " after the keys" : "");
  return sentences;
}

void LmText::ReadLines(Input& input, SentenceCollector& collector) const {
  KeySpotter spotter;
  for (FieldReader lines(input); lines.Next();) {
    collector.AddLine(WithoutSphinxKey(lines.Fields().subspan(has_keys_ ? 1 : 0)));
    if (!has_keys_) spotter.See(lines.Fields());
  }
  input.Finish();
  spotter.WarnOfKeys(input.Name());
}

}  // namespace linnet
