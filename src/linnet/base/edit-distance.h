#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace linnet {

struct Edits {
  int64_t insertions = 0;
  int64_t deletions = 0;
  int64_t substitutions = 0;

  int64_t Total() const { return insertions + deletions + substitutions; }
};

/// The fewest edits that turn `reference` into `hypothesis`.
template <typename Sequence>
Edits CountEdits(const Sequence& reference, const Sequence& hypothesis) {
  std::vector<Edits> row(reference.size() + 1);
  for (size_t r = 0; r < row.size(); ++r) row[r].deletions = static_cast<int64_t>(r);
  for (const auto& item : hypothesis) {
    Edits diagonal = row[0];
    ++row[0].insertions;
    for (size_t r = 1; r < row.size(); ++r) {
      Edits matched = diagonal;
      Edits inserted = diagonal = row[r];
      Edits deleted = row[r - 1];
      matched.substitutions += reference[r - 1] == item ? 0 : 1;
      ++inserted.insertions;
      ++deleted.deletions;
      // Ties split between the three kinds as they do in Kaldi's compute-wer.
      const Edits& gap = deleted.Total() < inserted.Total() ? deleted : inserted;
      row[r] = matched.Total() < gap.Total() ? matched : gap;
    }
  }
  return row.back();
}

}  // namespace linnet
