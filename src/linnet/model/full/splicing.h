// Inserting, replacing and deleting components anywhere in a model.
#pragma once

#include "linnet/model/full/selection.h"

namespace linnet {

/// What to put into a model: a prototype's lines, drawn anew for each place, or a stored network.
class NewComponents {
 public:
  /// None.
  NewComponents() = default;
  /// Lines, which start with < and are parted by semicolons, or else a file's name.
  NewComponents(std::string_view lines_or_file, uint64_t seed);

  /// `input_dim` serves where the network is empty. `symbols` is for <OutputDim> auto.
  void AppendTo(Nnet& nnet, int input_dim, int symbols);

 private:
  std::optional<ModelFile> file_;
  uint64_t seed_ = 0;
  uint64_t places_ = 0;
};

enum class Placing : uint8_t { kBefore, kAfter, kInstead };

/// Puts the new components at each run. Throws if the sizes do not fit, or if a component that
/// stays would join another value than it did. The model is then of no further use.
void Splice(Model& model, const std::vector<ComponentRun>& runs, Placing placing,
            NewComponents added);

}  // namespace linnet
