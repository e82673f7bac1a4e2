#include "linnet/decode/compact-lm.h"

#include "harness.h"
#include "linnet/decode/full/ngram-writers.h"
#include "linnet/decode/lexicon.h"

namespace linnet::fuzz {
namespace {

void Use(const NgramModel& lm) {
  constexpr int kMostWords = 8;
  const int words = std::min(lm.Words().Size(), kMostWords);
  Attempt([&] {
    for (int first = 0; first < words; ++first) {
      for (int second = 0; second < words; ++second) {
        for (int third = 0; third < words; ++third)
          Expect(std::isfinite(lm.LogProb(std::array{first, second}, third)), "no probability");
      }
    }
  });
  Attempt([&] { Lexicon(nullptr, Symbols({"<blk>", "<space>", "a", "b"}), lm); });
  Output arpa;
  WriteArpa(lm.Tables(), arpa);
}

}  // namespace

/// The file is tried as it is. No change would get past its checksum, so it is then tried with a
/// header that is right for the rest.
void Try(const std::string& bytes) {
  if (!bytes.starts_with(CompactLmHeader::kMagic)) return;
  Attempt([&] { Use(NgramModel::Read(FileOf(bytes))); });
  const std::string body = bytes.substr(std::min(bytes.size(), sizeof(CompactLmHeader)));
  const CompactLmHeader header = CompactLmHeader::Of(body);
  // From memory, where the sanitiser sees a read past the end.
  Input input(std::string(reinterpret_cast<const char*>(&header), sizeof(header)) + body, "lm");
  Use(NgramModel(input));
}

}  // namespace linnet::fuzz
