#pragma once

#include <optional>
#include <string_view>

#include "linnet/feat/frontend-options.h"
#include "linnet/model/decoder.h"
#include "linnet/model/hybrid.h"
#include "linnet/model/symbols.h"
#include "linnet/model/transducer.h"
#include "linnet/nnet/file/prototype.h"
#include "linnet/nnet/nnet.h"

namespace linnet {

/// A network, and optionally what takes audio to its input and its output to text.
struct Model {
  static Model Read(std::string_view rxfilename, Device device = Device::Default());
  /// As after Nnet::KeepOnlyForInference. What is stored in int8 runs in int8.
  /// Any `weights` stand in for the file that a text names.
  static Model ReadForInference(Input& input, Device device = Device::Default(),
                                std::string_view weights = {});
  /// By a file's name, or by one that nnet-fetch has stored.
  static Model ReadForInference(std::string_view name, Device device = Device::Default());
  /// Draws a model from a prototype.
  static Model Init(std::string_view rxfilename, uint64_t seed, Device device = Device::Default());
  void Write(std::string_view wxfilename, bool binary,
             Precision precision = Precision::kFp32) const;
  void Write(Output& output, bool binary, Precision precision = Precision::kFp32) const;

  bool TakesAudio() const { return frontend && frontend->Dim() == nnet.InputDim(); }
  bool NamesOutputs() const {
    return !hybrid && !transducer && !symbols.Empty() && symbols.Size() == nnet.OutputDim();
  }
  bool GivesText() const { return NamesOutputs() || decoder || transducer; }
  /// Throws unless there is a <Decoder> that fits the network and the front end.
  const Decoder& CheckedDecoder() const;
  /// Throws unless there is a <Hybrid> block that fits the network and the front end.
  const Hybrid& CheckedHybrid() const;
  /// Throws unless there is a transducer that fits the network and the symbols.
  const Transducer& CheckedTransducer() const;
  /// Throws unless it can serve as a voice detector.
  void CheckAsDetector() const;
  /// Throws unless there is a <Frontend> that fits the network.
  const FrontendOptions& CheckedFrontend() const;
  /// Throws unless there are <Symbols> that fit the network.
  const Symbols& CheckedSymbols() const;

  /// From one row of the output to the next, unless the network pools them. It needs a <Frontend>.
  double OutputRowSeconds() const {
    return frontend.value_or(FrontendOptions()).RowSeconds() *
           static_cast<double>(nnet.GetFrameMap().stride);
  }

  /// Where the first row's share of the audio starts, after what windows without padding use up.
  double FirstOutputSeconds() const {
    return frontend.value_or(FrontendOptions()).RowSeconds() *
           static_cast<double>(nnet.GetFrameMap().Lead());
  }

  /// The network, and then its decoder's. Their components are counted together, in this order.
  std::vector<Nnet*> Networks();
  std::vector<const Nnet*> Networks() const;
  int NumComponents() const;
  const Component& GetComponent(int index) const;
  Component& GetComponent(int index);
  /// Named as in "2.bias", by those numbers from 1.
  std::vector<ParameterSlot> Parameters();
  /// Any voice detector stays on the CPU.
  void MoveTo(Device device, DataType type = DataType::kFloat);
  /// Takes the other's blocks that say what the network's outputs mean.
  void TakeOutputsOf(const Model& other);

  Nnet nnet;
  std::optional<FrontendOptions> frontend;
  Symbols symbols;
  std::optional<Decoder> decoder;
  /// Of voices. It keeps a decoder from what is not speech.
  std::shared_ptr<const Model> detector;
  std::optional<Hybrid> hybrid;
  /// The other type of <Decoder>. The symbols then name its outputs, and not the network's.
  std::optional<Transducer> transducer;
};

/// The contents of a file that holds a stored model or a prototype.
struct ModelFile {
  enum class Kind : uint8_t { kStored, kPrototype, kEither };

  /// A prototype's <Frontend> that gives no rate gets `default_rate`.
  ModelFile(Input& input, Kind kind, FunctionRef<float()> default_rate);
  static ModelFile ReadStored(Input& input);

  /// The stored model, or one drawn from the prototype. The blocks fill in what `context` lacks.
  Model Finish(PrototypeContext context, Device device) &&;

  Model model;  // Of a prototype, only the blocks.
  std::optional<Prototype> prototype;
  std::string weights_path;  // If they are separate.
};

/// For PrototypeContext::read_model.
Nnet ReadNetworkOfModel(std::string_view rxfilename);

}  // namespace linnet
