#include "linnet/model/model.h"

#include "linnet/base/text.h"
#include "linnet/io/model-name.h"
#include "linnet/io/weights-file.h"
#include "linnet/matrix/backend.h"
#include "linnet/model/task.h"
#include "linnet/nnet/file/low-precision.h"
#include "linnet/nnet/file/stored-form.h"

namespace linnet {
namespace {

constexpr auto kKaldiRate = [] { return FrontendOptions::kDefaultRate; };

bool ReadBlock(Reader& reader, Model& model, FunctionRef<float()> default_rate) {
  if (reader.TryToken("<Frontend>")) {
    Require(!model.frontend, "found a second <Frontend>, expected one at most");
    model.frontend =
        WithContext("<Frontend>", [&] { return FrontendOptions::Read(reader, default_rate); });
    return true;
  }
  if (reader.TryToken("<Symbols>")) {
    Require(model.symbols.Empty(), "found a second <Symbols>, expected one at most");
    model.symbols = WithContext("<Symbols>", [&] { return Symbols::Read(reader); });
    return true;
  }
  if (reader.TryToken("<Hybrid>")) {
    Require(!model.hybrid, "found a second <Hybrid>, expected one at most");
    model.hybrid = WithContext("<Hybrid>", [&] { return Hybrid::Read(reader); });
    return true;
  }
  return false;
}

bool AtWeightsFile(Reader& reader) {
  return !reader.IsBinary() && EqualsIgnoringCase(reader.PeekToken(), WeightsFile::kFileTag);
}

/// In a stored model, a number follows the first marker. EESEN's looks like its prototype there,
/// until the first matrix.
bool LooksStored(Reader& reader) {
  constexpr size_t kLookAhead = 4096;
  if (reader.IsBinary() || AtWeightsFile(reader)) return true;
  size_t size = 0;
  while (size < kLookAhead && reader.Source().Peek(size) != Input::kEnd) ++size;
  Input start{std::string(reader.Source().Peeked(size)), ""};
  Reader tokens(start, Reader::Content::kModel);
  const bool wrapped = tokens.TryToken("<Nnet>");
  if (tokens.TryToken("<Symbols>") || tokens.AtEnd()) return false;
  tokens.ReadToken("a marker");
  if (ParseNumber<int>(tokens.PeekToken())) return true;
  while (wrapped && !tokens.AtEnd()) {
    if (tokens.ReadToken("a token") == "[") return true;
  }
  return false;
}

void PrepareForInference(Model& model, Device device) {
  model.MoveTo(device);
  const bool in_int8 = device.GetBackend().AtPrecision(Precision::kInt8) == &device.GetBackend();
  if (const int raw = FirstProductOnRawFeatures(model.nnet);
      raw >= 0 && in_int8 && model.frontend) {
    for (const ParameterSlot& slot : model.nnet.GetComponent(raw).Parameters())
      slot.parameter->PreferPrecision(Precision::kFp32);
  }
  for (Nnet* nnet : model.Networks()) nnet->KeepOnlyForInference();
}

std::shared_ptr<const Model> ReadDetector(Reader& reader, bool for_inference) {
  auto detector = std::make_shared<Model>();
  if (!EqualsIgnoringCase(reader.PeekToken(), "<Nnet>")) reader.Unexpected("<Nnet>");
  detector->nnet = ReadNnet(reader);
  while (ReadBlock(reader, *detector, kKaldiRate)) {
  }
  reader.ExpectToken("</Detector>");
  detector->CheckAsDetector();
  if (for_inference) PrepareForInference(*detector, Device::Cpu());
  return detector;
}

void ReadDecoder(Reader& reader, Model& model, std::optional<Device> for_inference_on) {
  reader.ExpectToken("<Type>");
  if (reader.TryToken(Decoder::kType)) {
    model.decoder = Decoder::Read(reader, for_inference_on);
  } else if (reader.TryToken(Transducer::kType)) {
    model.transducer = Transducer::Read(reader, for_inference_on);
  } else {
    reader.Unexpected("attention or transducer");
  }
}

/// The blocks that hold networks, and so are never in a prototype.
bool ReadNetworkBlock(Reader& reader, Model& model, std::optional<Device> for_inference_on) {
  if (reader.TryToken("<Decoder>")) {
    Require(!model.decoder && !model.transducer, "found a second <Decoder>, expected one at most");
    WithContext("<Decoder>", [&] { ReadDecoder(reader, model, for_inference_on); });
    return true;
  }
  if (reader.TryToken("<Detector>")) {
    Require(!model.detector, "found a second <Detector>, expected one at most");
    model.detector = WithContext(
        "<Detector>", [&] { return ReadDetector(reader, for_inference_on.has_value()); });
    return true;
  }
  return false;
}

bool ReadPrototypeBlock(Reader& reader, Model& model, FunctionRef<float()> default_rate) {
  for (const std::string_view block : {"<Decoder>", "<Detector>"}) {
    Require(!reader.TryToken(block), "found {}, which only a stored model can have", block);
  }
  return ReadBlock(reader, model, default_rate);
}

void RequireContents(Reader& reader, std::string_view expected) {
  // Scripts may name /dev/null for no network. Any other empty file is a failed step's.
  const std::string& name = reader.Source().Name();
  Require(!reader.AtEnd() || name == "/dev/null", "{} is empty, expected a {}", name, expected);
}

/// `weights_bytes` are as for WeightsFile. Returns the path of any separate weights.
std::string ReadStoredModel(Reader reader, Model& model,
                            std::optional<Device> for_inference_on = {},
                            std::string_view weights_bytes = {}) {
  std::optional<WeightsFile> weights;
  if (AtWeightsFile(reader)) {
    reader.ExpectToken(WeightsFile::kFileTag);
    reader.weights = &weights.emplace(reader, weights_bytes);
  }
  Require(!reader.TryToken("<NnetProto>"),
          "found a prototype, expected a model; nnet-initialize makes one of it");
  model.nnet = ReadNnet(reader, for_inference_on);
  while (ReadBlock(reader, model, kKaldiRate) ||
         ReadNetworkBlock(reader, model, for_inference_on)) {
  }
  // At an offset, the model is one of the things in a larger file.
  if (!reader.Source().StartedAtOffset() && !reader.AtEnd()) {
    reader.Unexpected(
        "<Decoder>, <Detector>, <Frontend>, <Hybrid>, <Symbols> or the end of the file after "
        "</Nnet>",
        " nnet-concat joins models.");
  }
  return weights ? weights->Path() : "";
}

}  // namespace

ModelFile::ModelFile(Input& input, Kind kind, FunctionRef<float()> default_rate) {
  Reader reader(input, Reader::Content::kModel);
  RequireContents(reader, kind == Kind::kEither      ? "model or a prototype"
                          : kind == Kind::kPrototype ? "prototype"
                                                     : "model");
  if (kind == Kind::kEither ? LooksStored(reader) : kind != Kind::kPrototype) {
    weights_path = reader.Located([&] { return ReadStoredModel(reader, model); });
  } else {
    prototype.emplace(reader, [&] { return ReadPrototypeBlock(reader, model, default_rate); });
  }
}

ModelFile ModelFile::ReadStored(Input& input) { return {input, Kind::kStored, kKaldiRate}; }

Nnet ReadNetworkOfModel(std::string_view rxfilename) {
  return Model::Read(rxfilename, Device::Cpu()).nnet;
}

Model ModelFile::Finish(PrototypeContext context, Device device) && {
  if (context.input_dim == 0 && model.frontend) context.input_dim = model.frontend->Dim();
  if (context.auto_output_dim == 0) context.auto_output_dim = model.symbols.Size();
  context.read_model = ReadNetworkOfModel;
  if (prototype) model.nnet = prototype->Build(context);
  model.MoveTo(device);
  return std::move(model);
}

Model Model::Read(std::string_view rxfilename, Device device) {
  Input input(ModelPath(rxfilename));
  return ModelFile::ReadStored(input).Finish({}, device);
}

Model Model::ReadForInference(Input& input, Device device, std::string_view weights) {
  Reader reader(input, Reader::Content::kModel);
  RequireContents(reader, "model");
  Model model;
  // A GPU takes the floats.
  const auto packing_device = device.IsGpu() ? std::nullopt : std::optional(device);
  reader.Located([&] { ReadStoredModel(reader, model, packing_device, weights); });
  PrepareForInference(model, device);
  return model;
}

Model Model::ReadForInference(std::string_view name, Device device) {
  Input input(ModelPath(name));
  return ReadForInference(input, device);
}

Model Model::Init(std::string_view rxfilename, uint64_t seed, Device device) {
  Input input(rxfilename);
  return ModelFile(input, ModelFile::Kind::kPrototype, kKaldiRate).Finish({.seed = seed}, device);
}

const FrontendOptions& Model::CheckedFrontend() const {
  if (!frontend)
    throw Error(
        "found no <Frontend> block, which says how audio becomes features; nnet-train writes one, "
        "and so does nnet-import for a Kaldi system's folder");
  Require(frontend->Dim() == nnet.InputDim(),
          "<Frontend> gives {} values a frame, but the network takes {}", frontend->Dim(),
          nnet.InputDim());
  return *frontend;
}

const Decoder& Model::CheckedDecoder() const {
  if (!decoder) throw Error("found no <Decoder> block");
  const FrontendOptions& features = CheckedFrontend();
  const FrameMap map = nnet.GetFrameMap();
  const int64_t window_frames = features.LeastSamples() / features.ShiftSamples();
  Require(window_frames >= map.stride && features.stack_frames == 1 && !features.subtract_mean,
          "a <Decoder> needs a <Frontend> with <LeastSeconds>, which is its window, and without "
          "<StackFrames> or <SubtractMean>");
  Require(!map.pooled && map.Rows(window_frames) == window_frames / map.stride,
          "a <Decoder> needs a network that gives a row for every {} frames, with padding",
          map.stride);
  Require(window_frames <= nnet.MostFrames().value_or(window_frames),
          "<LeastSeconds> gives {} frames, but the network's <Positions> allow {}", window_frames,
          nnet.MostFrames().value_or(0));
  for (int index = nnet.NumComponents(); index < NumComponents(); ++index) {
    const Wiring wiring = GetComponent(index).GetWiring();
    Require(wiring.kind != Wiring::Kind::kAttendToEncoder || wiring.named_dim == nnet.OutputDim(),
            "{} reads {} values of the encoder, but that gives {}",
            ComponentLabel(index, GetComponent(index).Marker()), wiring.named_dim,
            nnet.OutputDim());
  }
  return *decoder;
}

const Hybrid& Model::CheckedHybrid() const {
  if (!hybrid) throw Error("found no <Hybrid> block; nnet-import makes one of a Kaldi system");
  Require(hybrid->NumPdfs() == nnet.OutputDim(),
          "<Hybrid> has {} pdfs, but the network has {} outputs", hybrid->NumPdfs(),
          nnet.OutputDim());
  Require(!nnet.GetFrameMap().pooled, "<Hybrid> needs a network with an output for each frame");
  const FrontendOptions& features = CheckedFrontend();
  Require(features.IsKaldi() && features.stack_frames == 1 && !features.sample_deviation,
          "<Hybrid> needs a <Frontend> of the type fbank or mfcc, without <StackFrames> or "
          "<SampleDeviation>");
  return *hybrid;
}

const Transducer& Model::CheckedTransducer() const {
  if (!transducer) throw Error("found no <Decoder> of the type transducer");
  Require(!hybrid, "found a transducer and a <Hybrid> block, expected one of them");
  Require(symbols.HasBlank() && symbols.Size() == transducer->NumSymbols(),
          "the transducer needs {} <Symbols>, of which one is {}", transducer->NumSymbols(),
          Symbols::kBlank);
  Require(nnet.OutputDim() == transducer->joiner.InputDim(),
          "<Joiner> takes {} values, but the network gives {}", transducer->joiner.InputDim(),
          nnet.OutputDim());
  Require(!nnet.GetFrameMap().pooled, "a transducer needs a network with an output for each frame");
  return *transducer;
}

void Model::CheckAsDetector() const {
  CheckedFrontend();
  CheckedSymbols();
  Require(Task::Of(*this).MayClassifyFrames(), "a voice detector needs a frame classifier");
}

std::vector<Nnet*> Model::Networks() {
  std::vector<Nnet*> networks = {&nnet};
  if (decoder) networks.push_back(&decoder->nnet);
  if (transducer) networks.insert(networks.end(), {&transducer->predictor, &transducer->joiner});
  return networks;
}

std::vector<const Nnet*> Model::Networks() const {
  // Nothing is changed.
  const std::vector<Nnet*> networks = const_cast<Model*>(this)->Networks();
  return {networks.begin(), networks.end()};
}

int Model::NumComponents() const {
  int count = 0;
  for (const Nnet* network : Networks()) count += network->NumComponents();
  return count;
}

const Component& Model::GetComponent(int index) const {
  return const_cast<Model*>(this)->GetComponent(index);
}

Component& Model::GetComponent(int index) {
  for (Nnet* network : Networks()) {
    if (index < network->NumComponents()) return network->GetComponent(index);
    index -= network->NumComponents();
  }
  throw Error("the model has no such component");
}

std::vector<ParameterSlot> Model::Parameters() {
  std::vector<ParameterSlot> slots;
  int first_number = 1;
  for (Nnet* network : Networks()) {
    for (ParameterSlot& slot : network->Parameters(first_number)) slots.push_back(std::move(slot));
    first_number += network->NumComponents();
  }
  return slots;
}

void Model::MoveTo(Device device, DataType type) {
  for (Nnet* network : Networks()) network->MoveTo(device, type);
}

void Model::TakeOutputsOf(const Model& other) {
  symbols = other.symbols;
  decoder = other.decoder;
  detector = other.detector;
  hybrid = other.hybrid;
  transducer = other.transducer;
  MoveTo(nnet.GetDevice(), nnet.Type());
}

const Symbols& Model::CheckedSymbols() const {
  Require(!decoder, "found a model with a <Decoder>, expected one whose outputs have <Symbols>");
  Require(!transducer,
          "found a transducer, expected a model whose own outputs have <Symbols>, as with CTC");
  Require(!hybrid, "found a hybrid model, whose words come from a search of its --graph");
  Require(!symbols.Empty(),
          "found no <Symbols> block, which names the outputs; nnet-train writes one");
  Require(symbols.Size() == nnet.OutputDim(), "found {} symbols, but the network has {} outputs",
          symbols.Size(), nnet.OutputDim());
  return symbols;
}

}  // namespace linnet
