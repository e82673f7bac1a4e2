#include "linnet/decode/ngram-model.h"

#include <array>
#include <cmath>
#include <numbers>

#include "linnet/base/error.h"
#include "linnet/base/letter-case.h"
#include "linnet/decode/arpa-reader.h"
#include "linnet/decode/compact-lm.h"

namespace linnet {
namespace {

constexpr double kUnknownLogProb = -16;  // About one in ten million.

/// What the input is, if it is another toolkit's binary model, and otherwise nothing.
std::string_view ForeignModelName(Input& input) {
  constexpr auto kSignatures = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"mmap lm ", "KenLM's binary model"},
       {"Trie Language Model", "CMU Sphinx's binary model"},
       {"SRILM_BINARY", "SRILM's binary model"},
       {"blmt", "IRSTLM's binary model"},
       {"Qblmt", "IRSTLM's binary model"},
       {"\xd6\xfd\xb2\x7e", "an OpenFst graph, such as Kaldi's G.fst"}});
  for (const auto& [signature, name] : kSignatures) {
    if (input.StartsWith(signature)) return name;
  }
  return {};
}

}  // namespace

NgramModel::NgramModel(Input& input) {
  Require(!input.StartsWith("\x1f\x8b"),
          "{0}: found a gzip file, expected ARPA text; give it as 'gzip -dc {0} |'", input.Name());
  const std::string_view foreign = ForeignModelName(input);
  Require(foreign.empty(), "{}: found {}, expected the ARPA text that it was made from",
          input.Name(), foreign);
  tables_ = input.StartsWith(CompactLmHeader::kMagic) ? ReadCompactLm(input) : ReadArpa(input);
  input.Finish();
}

bool NgramModel::Recognizes(Input& input) {
  return input.StartsWith(CompactLmHeader::kMagic) || !ForeignModelName(input).empty() ||
         StartsLikeArpa(input);
}

int NgramModel::OwnId(std::string_view word) const {
  const auto find = [this](std::string_view form) {
    if (const int id = tables_.words.Find(form); id != kUnknown) return id;
    const int other = tables_.other_forms.Find(form);
    return other != kUnknown ? tables_.other_form_ids[other] : kUnknown;
  };
  const int id = find(word);
  return id != kUnknown || Order() == 0 ? id : find(LowerCase(word));
}

int NgramModel::IdOf(std::string_view word) const {
  const int id = OwnId(word);
  return id != kUnknown ? id : OwnId(kUnknownWord);
}

double NgramModel::LogProb(std::span<const int> context, int word) const {
  if (Order() == 0) return 0;
  if (word == kUnknown) return kUnknownLogProb;
  const double log10 = Log10Prob(context, word);
  // Checking here spares the loading of a compact file a pass over all its numbers.
  Require(std::isfinite(log10), "found {} in the language model, expected a logarithm", log10);
  return log10 * std::numbers::ln10;
}

double NgramModel::Log10Prob(std::span<const int> context, int word) const {
  double back_off = 0;
  for (; !context.empty(); context = context.subspan(1)) {
    const int parent = tables_.Find(context);
    if (parent == NgramTables::kAbsent) continue;
    const auto order = static_cast<int>(context.size());
    const int child = tables_.FindChild(order, parent, word);
    if (child != NgramTables::kAbsent) return back_off + tables_.levels[order].log_probs[child];
    const SharedArray<float>& back_offs = tables_.levels[order - 1].back_offs;
    if (!back_offs.empty()) back_off += back_offs[parent];
  }
  return back_off + tables_.levels[0].log_probs[word];
}

}  // namespace linnet
