#include "linnet/model/model.h"

#include "linnet/base/text.h"
#include "linnet/matrix/backend.h"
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
  return false;
}

/// In a stored model, a number follows the first marker. EESEN's looks like its prototype there,
/// until the first matrix.
bool LooksStored(Reader& reader) {
  constexpr size_t kLookAhead = 4096;
  if (reader.IsBinary()) return true;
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

void ReadStored(Reader& reader, Model& model, bool for_inference) {
  Require(!reader.TryToken("<NnetProto>"),
          "found a prototype, expected a model; nnet-initialize makes one of it");
  model.nnet = ReadNnet(reader, for_inference);
  while (ReadBlock(reader, model, kKaldiRate)) {
  }
  // At an offset, the model is one of the things in a larger file.
  if (!reader.Source().StartedAtOffset() && !reader.AtEnd()) {
    reader.Unexpected("<Frontend>, <Symbols> or the end of the file after </Nnet>",
                      " nnet-concat joins models.");
  }
}

}  // namespace

ModelFile::ModelFile(Input& input, Kind kind, FunctionRef<float()> default_rate) {
  Reader reader(input, Reader::Content::kModel);
  // Scripts may name /dev/null for no network. Any other empty file is a failed step's.
  Require(!reader.AtEnd() || input.Name() == "/dev/null", "{} is empty, expected a {}",
          input.Name(),
          kind == Kind::kEither      ? "model or a prototype"
          : kind == Kind::kPrototype ? "prototype"
                                     : "model");
  if (kind == Kind::kEither ? LooksStored(reader) : kind != Kind::kPrototype) {
    reader.Located([&] { ReadStored(reader, model, kind == Kind::kStoredForInference); });
  } else {
    prototype.emplace(reader, [&] { return ReadBlock(reader, model, default_rate); });
  }
}

Model ModelFile::Finish(PrototypeContext context, Device device) && {
  if (context.input_dim == 0 && model.frontend) context.input_dim = model.frontend->Dim();
  if (context.auto_output_dim == 0) context.auto_output_dim = model.symbols.Size();
  context.read_model = [](std::string_view name) { return Model::Read(name, Device::Cpu()).nnet; };
  if (prototype) model.nnet = prototype->Build(context);
  model.nnet.MoveTo(device);
  return std::move(model);
}

Model Model::Read(std::string_view rxfilename, Device device) {
  Input input(rxfilename);
  return ModelFile(input, ModelFile::Kind::kStored, kKaldiRate).Finish({}, device);
}

Model Model::ReadForInference(Input& input, Device device) {
  // Packed weights cannot move to another device.
  const auto kind =
      device == Device::Cpu() ? ModelFile::Kind::kStoredForInference : ModelFile::Kind::kStored;
  Model model = ModelFile(input, kind, kKaldiRate).Finish({}, device);
  const bool in_int8 = device.GetBackend().AtPrecision(Precision::kInt8) == &device.GetBackend();
  if (const int raw = FirstProductOnRawFeatures(model.nnet);
      raw >= 0 && in_int8 && model.frontend) {
    for (const ParameterSlot& slot : model.nnet.GetComponent(raw).Parameters())
      slot.parameter->PreferPrecision(Precision::kFp32);
  }
  model.nnet.KeepOnlyForInference();
  return model;
}

Model Model::Init(std::string_view rxfilename, uint64_t seed, Device device) {
  Input input(rxfilename);
  return ModelFile(input, ModelFile::Kind::kPrototype, kKaldiRate).Finish({.seed = seed}, device);
}

const FrontendOptions& Model::CheckedFrontend() const {
  if (!frontend)
    throw Error(
        "found no <Frontend> block, which says how audio becomes features; nnet-train writes one");
  Require(frontend->Dim() == nnet.InputDim(),
          "<Frontend> gives {} values a frame, but the network takes {}", frontend->Dim(),
          nnet.InputDim());
  return *frontend;
}

const Symbols& Model::CheckedSymbols() const {
  Require(!symbols.Empty(),
          "found no <Symbols> block, which names the outputs; nnet-train writes one");
  Require(symbols.Size() == nnet.OutputDim(), "found {} symbols, but the network has {} outputs",
          symbols.Size(), nnet.OutputDim());
  return symbols;
}

}  // namespace linnet
