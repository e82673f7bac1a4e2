#include "linnet/tensor/network.h"

#include <atomic>
#include <mutex>

#include "linnet/audio/files/audio-reader.h"
#include "linnet/decode/output-stream.h"
#include "linnet/model/info.h"
#include "linnet/nnet/run/nnet-pass.h"
#include "linnet/nnet/run/running-statistics.h"
#include "linnet/tensor/autograd.h"
#include "linnet/tensor/network-access.h"

namespace linnet {
namespace {

Audio AudioOf(Samples samples, const Model& model) {
  Require(samples.rate >= 0,
          "found a sample rate of {}, expected a positive one, or 0 for the model's", samples.rate);
  return {
      samples.rate > 0 ? samples.rate : static_cast<int>(model.CheckedFrontend().sample_frequency),
      1, FromUnitScale(samples.values)};
}

Tensor FeaturesOf(const Audio& audio, const Model& model) {
  const Frontend frontend(model.CheckedFrontend());
  CuMatrix<float> features = frontend.Features(frontend.Adapt(audio));
  return Tensor(features);
}

/// `feed` gives the stream a whole recording.
std::string TranscriptOf(const Model& model, FunctionRef<void(WordStream&)> feed) {
  model.CheckedFrontend();
  const SearchPlan plan(model, {});
  WordStream stream(plan);
  feed(stream);
  stream.Finish();
  return TextOf(stream.TakeFinal());
}

}  // namespace

struct Network::Impl {
  std::shared_ptr<Model> model;
  std::vector<NamedTensor> parameters;
  std::shared_ptr<const RunningStatistics> statistics;
  bool training = false;
  uint64_t seed = 0;
  std::atomic<uint64_t> passes = 0;
};

struct Stream::Impl {
  explicit Impl(std::shared_ptr<const Model> shared) : model(std::move(shared)), stream(*model) {}

  std::shared_ptr<const Model> model;
  OutputStream stream;
  std::mutex mutex;
};

Network NetworkAccess::Wrap(Model model) {
  Network network;
  network.impl_ = std::make_shared<Network::Impl>();
  const auto shared = network.impl_->model = std::make_shared<Model>(std::move(model));
  network.impl_->statistics = std::make_shared<RunningStatistics>(shared->nnet.Parameters());
  for (const ParameterSlot& slot : shared->nnet.Parameters())
    network.impl_->parameters.push_back({slot.name, ParameterTensor(shared, slot)});
  return network;
}

const Model& NetworkAccess::ModelOf(const Network& network) { return *network.impl_->model; }

Network Network::Load(const std::string& path, Device device) {
  return NetworkAccess::Wrap(Model::Read(path, device));
}

Network Network::FromText(const std::string& text, uint64_t seed, Device device) {
  Input input(text, "");
  return NetworkAccess::Wrap(ModelFile(input, ModelFile::Kind::kEither, [] {
                               return FrontendOptions::kDefaultRate;
                             }).Finish({.seed = seed}, device));
}

void Network::Save(const std::string& path, bool binary) const {
  impl_->model->Write(path, binary);
}
std::string Network::Info() const { return linnet::Info(*impl_->model); }
int Network::InputDim() const { return impl_->model->nnet.InputDim(); }
int Network::OutputDim() const { return impl_->model->nnet.OutputDim(); }
int Network::NumComponents() const { return impl_->model->nnet.NumComponents(); }
std::vector<std::string> Network::Symbols() const { return impl_->model->symbols.Names(); }

int Network::SampleRate() const {
  const auto& frontend = impl_->model->frontend;
  return frontend ? static_cast<int>(frontend->sample_frequency) : 0;
}

Network Network::Components(int first, int count) const {
  Require(first >= 0 && count >= 0 && count <= NumComponents() - first,
          "cannot take {} components from index {} of {}", count, first, NumComponents());
  Model part = *impl_->model;
  part.nnet.Remove(first + count, NumComponents() - first - count);
  part.nnet.Remove(0, first);
  if (first > 0) part.frontend.reset();
  if (part.nnet.OutputDim() != OutputDim()) part.TakeOutputsOf(Model());
  return NetworkAccess::Wrap(std::move(part));
}

Network Network::Then(const Network& next) const {
  Model both = *impl_->model;
  both.nnet.Append(next.impl_->model->nnet);
  if (next.OutputDim() != OutputDim() || !next.Symbols().empty() || next.impl_->model->decoder ||
      next.impl_->model->hybrid)
    both.TakeOutputsOf(*next.impl_->model);
  return NetworkAccess::Wrap(std::move(both));
}

Network Network::To(Device device, DType type) const {
  Model moved = *impl_->model;
  moved.MoveTo(device, MatrixType(type));
  Network network = NetworkAccess::Wrap(std::move(moved));
  network.SetTraining(impl_->training, impl_->seed);
  return network;
}

const std::vector<NamedTensor>& Network::Parameters() const { return impl_->parameters; }

void Network::SetTraining(bool training, uint64_t seed) {
  impl_->training = training;
  impl_->seed = seed;
}

Tensor Network::Forward(const Tensor& input) const {
  Require(input.Rank() == 2 || input.Rank() == 3,
          "found the shape {}, expected (frames, features) or (frames, batch, features)",
          Show(input.Shape()));
  const auto frames = static_cast<int>(input.Size(0));
  if (input.Rank() == 2) return Forward(PackedSequence{input, {frames}}).data;
  return Unpack(Forward(Pack(input, std::vector(input.Size(1), frames))));
}

PackedSequence Network::Forward(const PackedSequence& input) const {
  const std::shared_ptr<const Model> model = impl_->model;
  const Nnet& nnet = model->nnet;
  std::vector<Tensor> inputs = {
      input.data.To(DTypeOf(nnet.Type())).To(nnet.GetDevice()).Contiguous()};
  for (const NamedTensor& parameter : Parameters()) inputs.push_back(parameter.tensor);
  const auto pass =
      std::make_shared<NnetPass>(nnet, PassOptions{.training = impl_->training,
                                                   .keep_for_backward = WouldRecord(inputs),
                                                   .statistics = impl_->statistics.get()});
  if (impl_->training) pass->SetSeed(RandomBits(impl_->seed, impl_->passes++));
  const Tensor output =
      TensorFrom(pass->Forward(inputs[0].AsMatrix(), SequenceLayout(input.lengths)));
  const auto backward = [model, pass](const BackwardCall& call) {
    const Tensor& in = call.in[0];
    const Tensor in_diff =
        Tensor::Zeros(call.wanted[0] ? in.Shape() : Sizes{0}, in.Type(), in.GetDevice());
    Gradients gradients = GradientsFor(call, 1);
    if (in.NumElements() > 0)
      pass->Backward(RowsOf(call.grad.Contiguous(), call.out.Size(1), in.GetDevice()), gradients,
                     call.wanted[0] ? RowsOf(in_diff, in.Size(1)) : MatrixView());
    return WithParameterGrads(call, {in_diff}, gradients);
  };
  std::vector<int> lengths = input.lengths;
  for (int& length : lengths) length = static_cast<int>(nnet.GetFrameMap().Rows(length));
  return {Record("a Network", Rule::kFused, inputs, output, backward), lengths};
}

Tensor Network::Features(const std::string& path) const {
  return FeaturesOf(ReadAudioFile(path), *impl_->model);
}
Tensor Network::Features(Samples samples) const {
  return FeaturesOf(AudioOf(samples, *impl_->model), *impl_->model);
}

std::string Network::Transcribe(const std::string& path) const {
  return TranscriptOf(*impl_->model, [&](WordStream& stream) {
    ReadMonoBlocks(path, [&](std::span<float> block, int rate) { stream.Accept(block, rate); });
  });
}

std::string Network::Transcribe(Samples samples) const {
  return TranscriptOf(*impl_->model, [&](WordStream& stream) {
    std::span<const float> rest = samples.values;
    do {
      const std::span<const float> block = rest.first(std::min(kSamplesPerBlock, rest.size()));
      stream.Accept(FromUnitScale(block), samples.rate);
      rest = rest.subspan(block.size());
    } while (!rest.empty());
  });
}

Stream Network::NewStream() const {
  Stream stream;
  stream.impl_ = std::make_shared<Stream::Impl>(impl_->model);
  return stream;
}

Tensor Stream::Accept(const Tensor& features) {
  const Tensor frames = features.Detach().To(DTypeOf(impl_->model->nnet.Type())).Contiguous();
  const std::scoped_lock lock(impl_->mutex);
  return TensorFrom(
      impl_->stream.AcceptFeatures((frames.Rank() == 1 ? frames.Unsqueeze(0) : frames).AsMatrix()));
}

Tensor Stream::Accept(Samples samples) {
  const std::scoped_lock lock(impl_->mutex);
  return TensorFrom(impl_->stream.AcceptAudio(samples.values, samples.rate));
}

Tensor Stream::Finish() {
  const std::scoped_lock lock(impl_->mutex);
  return TensorFrom(impl_->stream.Finish());
}

std::string Stream::Text() const {
  const std::scoped_lock lock(impl_->mutex);
  return impl_->stream.Text();
}

}  // namespace linnet
