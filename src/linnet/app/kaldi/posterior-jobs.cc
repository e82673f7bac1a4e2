#include "linnet/app/kaldi/posterior-jobs.h"

#include <algorithm>
#include <list>
#include <numeric>

#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/io/tables/table-reader.h"
#include "linnet/io/tables/table-writer.h"

namespace linnet {
namespace {

void PasteShifted(const Posterior& part, int size, int shift, int length, Posterior& joined) {
  Require(std::ssize(part) >= length, "found {} frames, expected at least {}", part.size(), length);
  joined.resize(length);
  for (int frame = 0; frame < length; ++frame) {
    for (const auto& [id, weight] : part[frame]) {
      Require(id >= 0 && id < size, "found the id {}, expected 0 to {}", id, size - 1);
      joined[frame].emplace_back(id + shift, weight);
    }
  }
}

/// An output with nothing in it would only replace a useful one.
int64_t Finish(TableWriter& writer, int64_t written) {
  if (written > 0) writer.Close();
  LINNET_LOG("Done {} utterances.", written);
  return written;
}

}  // namespace

int64_t FeaturesToPosteriors(const std::string& rspecifier, const std::string& wspecifier) {
  TableReader<CuMatrix<float>> features(rspecifier);
  TableWriter writer(wspecifier);
  int64_t written = 0;
  for (; features.Next(); ++written) {
    Posterior posterior(features.Value().NumRows());
    for (int row = 0; row < std::ssize(posterior); ++row) {
      for (int col = 0; const float value : features.Value().HostRow(row))
        posterior[row].emplace_back(col++, value);
    }
    writer.Write(features.Key(), posterior);
  }
  return Finish(writer, written);
}

int64_t PastePosteriors(const std::string& lengths, const std::string& dims,
                        std::span<const std::string> inputs, const std::string& wspecifier,
                        bool allow_partial) {
  const std::vector<int> sizes = ParseInts(dims, ":,");
  Require(sizes.size() == inputs.size() && std::ranges::min(sizes) > 0 &&
              std::accumulate(sizes.begin(), sizes.end(), int64_t{0}) <=
                  std::numeric_limits<int>::max(),
          "found the sizes '{}', expected a positive one for each of the {} tables", dims,
          inputs.size());
  TableReader<int> frames(lengths);
  std::list<TableLookup<Posterior>> tables(inputs.begin(), inputs.end());
  TableWriter writer(wspecifier);
  int64_t written = 0;
  while (frames.Next()) {
    const std::string& key = frames.Key();
    Require(frames.Value() >= 0, "{}: found the length {}, expected 0 or more", frames.Where(),
            frames.Value());
    Posterior joined;
    size_t found = 0;
    int shift = 0;
    for (auto size = sizes.begin(); TableLookup<Posterior> & table : tables) {
      if (const Posterior* part = table.Find(key)) {
        WithContext(table.Where(key),
                    [&] { PasteShifted(*part, *size, shift, frames.Value(), joined); });
        ++found;
      }
      shift += *size++;
    }
    if (found == 0 || (found < tables.size() && !allow_partial)) {
      LINNET_WARN("Skipping utterance '{}': it is in {} of the {} tables", key, found,
                  tables.size());
      continue;
    }
    writer.Write(key, joined);
    ++written;
  }
  return Finish(writer, written);
}

}  // namespace linnet
