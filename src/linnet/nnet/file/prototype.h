// Prototypes: a line for each component, from which a network is drawn at random.
#pragma once

#include <memory>
#include <string_view>

#include "linnet/io/reader.h"
#include "linnet/nnet/nnet.h"

namespace linnet {

/// What a prototype may leave for its user to decide.
struct PrototypeContext {
  uint64_t seed = 0;
  /// For a first component without <InputDim>; 0 if unknown.
  int input_dim = 0;
  /// For `<OutputDim> auto`; 0 if unknown.
  int auto_output_dim = 0;
  /// Reads the network of a model file that a line names. Without it, no line may name one.
  Nnet (*read_model)(std::string_view rxfilename) = nullptr;
};

/// The component lines of a prototype.
class Prototype {
 public:
  /// Reads to the end. `read_block` gets a first look at each line, and says whether it took it.
  Prototype(Reader& reader, FunctionRef<bool()> read_block);

  /// On the CPU.
  Nnet Build(const PrototypeContext& context) const;
  /// Its lines take their sizes and named values from what the network has.
  void AppendTo(Nnet& nnet, const PrototypeContext& context) const;

 private:
  struct Line {
    std::string text;
    std::string position;
  };

  /// A <Repeat> whose end has not come yet.
  struct Repeat {
    int64_t first_line;
    int times;
    std::string position;
  };

  /// Reads <Repeat> N or </Repeat> if one comes next.
  bool TryRepeat(Reader& reader, std::vector<Repeat>& open);

  friend class PrototypeBuilder;
  std::vector<Line> lines_;
  bool eesen_ = false;
};

std::unique_ptr<Component> InitComponent(std::string_view line, uint64_t seed);

}  // namespace linnet
