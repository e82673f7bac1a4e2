// What nnet-info's summary and its page say of a model, before either lays it out.
#pragma once

#include <string>
#include <vector>

#include "linnet/model/model.h"

namespace linnet {

struct NetworkOutline;

struct OptionOutline {
  bool operator==(const OptionOutline&) const = default;

  std::string name;  // Without its angle brackets.
  std::string value;
  bool is_usual;  // A prototype that left it out would get this value.
};

/// A matrix or vector of a component.
struct WeightsOutline {
  std::string name;
  ConstMatrixView values;
  std::string_view precision;  // In the model's file.
  bool learned;
};

struct LayerOutline {
  /// As a `source`: the output of the model's main network, which a decoder reads.
  static constexpr int kEncoder = -2;

  const Component* component;
  int number;  // From 1 across the whole model, or 0 in a detector or a nested network.
  /// The index in its network of the <Keep> whose value it uses, or Links::kNone, or kEncoder.
  int source;
  std::vector<OptionOutline> options;  // All but the name of a value that it gives or uses.
  std::vector<WeightsOutline> weights;
  std::vector<NetworkOutline> nested;
  int64_t parameters = 0;  // The learned ones, with those of nested networks.
};

struct NetworkOutline {
  /// Such as "decoder: 71 components, 29.6 M parameters".
  std::string Heading() const;

  std::string title;
  const Nnet* nnet;
  std::vector<LayerOutline> layers;
  int64_t parameters = 0;
};

/// The main network, then those of any <Decoder>, then any <Detector>'s. The model must be on the
/// CPU, must have been read with Model::Read, and must outlive the result.
std::vector<NetworkOutline> OutlineNetworks(const Model& model);

/// A few lines of text on the whole model: its size, its input and its output.
std::vector<std::string> ModelFacts(const Model& model);

/// To three digits, such as 384, 1.54 k or 608 M.
std::string ShortCount(int64_t count);
/// Such as "1 token" or "5 tokens".
std::string Counted(int64_t count, std::string_view noun);

}  // namespace linnet
