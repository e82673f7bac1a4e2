#include "linnet/interop/hub/ctc-vocabulary.h"

#include "linnet/base/letter-case.h"
#include "linnet/base/text.h"
#include "linnet/interop/hub/folder.h"

namespace linnet {
namespace {

class TokenizerSettings {
 public:
  explicit TokenizerSettings(const std::filesystem::path& folder)
      : config_(folder / "tokenizer_config.json", /*required=*/false),
        special_tokens_(folder / "special_tokens_map.json", /*required=*/false) {}

  /// Empty if the settings say that there is none.
  std::string Token(const std::string& key, const std::string& absent) const {
    for (const JsonFile* file : {&config_, &special_tokens_}) {
      if (!file->All().contains(key)) continue;
      const bool has_details = file->All()[key].is_object();
      return has_details ? file->Part(key).Get<std::string>("content", "")
                         : file->Get<std::string>(key, "");
    }
    return absent;
  }

  bool LowersCase() const { return config_.Get("do_lower_case", false); }
  bool HasPhonemes() const {
    return config_.Get<std::string>("tokenizer_class", "") == "Wav2Vec2PhonemeCTCTokenizer";
  }

 private:
  JsonFile config_;
  JsonFile special_tokens_;
};

std::map<int64_t, std::string> TokensByOutput(const std::filesystem::path& folder) {
  std::map<int64_t, std::string> tokens;
  for (const JsonFile& file : {JsonFile(folder / "added_tokens.json", /*required=*/false),
                               JsonFile(folder / "vocab.json", /*required=*/true)}) {
    for (const auto& item : file.All().items())
      tokens[file.Get<int64_t>(item.key(), 0)] = item.key();
  }
  return tokens;
}

}  // namespace

Symbols ReadCtcVocabulary(const std::filesystem::path& folder, int64_t size,
                          int64_t blank_of_config) {
  const TokenizerSettings tokenizer(folder);
  const std::string delimiter =
      tokenizer.Token("word_delimiter_token", tokenizer.HasPhonemes() ? "" : "|");
  const std::string pad = tokenizer.Token("pad_token", "<pad>");
  std::map<int64_t, std::string> tokens = TokensByOutput(folder);
  int64_t blank = blank_of_config;
  for (auto& [output, token] : tokens) {
    if (token == pad && output < size) blank = output;
    if (token == delimiter || token == " ") {
      token = Symbols::kSpace;
    } else if (tokenizer.LowersCase()) {
      token = LowerCase(token);
    }
  }
  Require(blank < size, "found pad_token_id {}, expected one of the {} outputs as CTC's blank",
          blank, size);
  tokens[blank] = Symbols::kBlank;
  std::vector<std::string> names;
  for (int64_t output = 0; output < size; ++output) {
    Require(tokens.contains(output), "vocab.json has no token for output {} of {}", output, size);
    Require(Split(tokens[output]) == std::vector{tokens[output]},
            "vocab.json: found the token {}, expected one without spaces", Quoted(tokens[output]));
    names.push_back(tokens[output]);
  }
  const auto spacing =
      tokenizer.HasPhonemes() ? Symbols::Spacing::kSpaced : Symbols::Spacing::kJoined;
  return WithContext("vocab.json", [&] { return Symbols(names, spacing); });
}

}  // namespace linnet
