#pragma once

#include <optional>

#include "linnet/base/function-ref.h"
#include "linnet/io/reader.h"
#include "linnet/io/writer.h"
#include "linnet/nnet/nnet.h"

namespace linnet {

/// A transducer's decoder (Graves, 2012). The predictor takes the blank, and then each symbol that
/// is written. The joiner takes the sum of its latest output and a row of the encoder's, and scores
/// the model's symbols. In a token-and-duration transducer (Xu et al., 2023) the joiner then also
/// scores how many rows to move on.
struct Transducer {
  static constexpr std::string_view kType = "transducer";

  /// Reads what follows <Decoder> <Type> transducer. See ReadNnet.
  static Transducer Read(Reader& reader, std::optional<Device> for_inference_on);
  /// `write_network` is called in the place of each.
  void Write(Writer& writer, FunctionRef<void(const Nnet&)> write_network) const;
  /// Throws unless its parts fit each other.
  void Check() const;

  /// With the blank.
  int NumSymbols() const { return joiner.OutputDim() - static_cast<int>(durations.size()); }

  Nnet predictor;
  Nnet joiner;
  /// What the joiner's last outputs stand for. Without any, only the blank moves on, by one row.
  std::vector<int> durations;
  /// After this many symbols at one row, a search moves on.
  int most_per_row = 10;
  /// If the encoder attends in chunks: the sizes that it was trained with.
  std::vector<int> chunk_sizes;
};

}  // namespace linnet
