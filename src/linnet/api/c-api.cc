#include "linnet/api/c-api.h"

#include "linnet/api/c-errors.h"
#include "linnet/base/threads.h"
#include "linnet/decode/output-stream.h"
#include "linnet/io/model-name.h"
#include "linnet/io/pipes.h"

// NOLINTBEGIN(readability-identifier-naming)
struct linnet_model {
  std::shared_ptr<const linnet::Model> model;
};

struct linnet_stream {
  std::shared_ptr<const linnet::Model> model;
  linnet::OutputStream stream{*model};
  linnet::ConstMatrixView output;
};
// NOLINTEND(readability-identifier-naming)

namespace {

using linnet::Guarded;

thread_local char last_error[1024];

int Advance(linnet_stream* stream, const float* values, int count, const auto& accept) {
  return Guarded(-1, stream, [&] {
    stream->output = {};
    linnet::CheckedCount(values, count);
    stream->output = accept();
    return stream->output.NumRows();
  });
}

linnet_model* NewModel(linnet::Input input, const char* precision) {
  const linnet::Device device =
      linnet::Device::Cpu().At(linnet::ParsePrecision(precision != nullptr ? precision : "fp32"));
  return new linnet_model{
      std::make_shared<linnet::Model>(linnet::Model::ReadForInference(input, device))};
}

}  // namespace

void linnet::SetLastError(const char* message) {
  std::snprintf(last_error, sizeof(last_error), "%s", message);
}

const char* linnet_last_error() { return last_error; }

void linnet_set_allow_pipes(int allowed) { linnet::SetAllowPipes(allowed != 0); }

int linnet_set_num_threads(int count) {
  return Guarded(-1, &count, [&] {
    linnet::SetNumThreads(count);
    return 0;
  });
}

linnet_model* linnet_model_load(const char* path, const char* precision) {
  return Guarded<linnet_model*>(
      nullptr, path, [&] { return NewModel(linnet::Input(linnet::ModelPath(path)), precision); });
}

linnet_model* linnet_model_from_memory(const void* bytes, size_t size, const char* precision) {
  return Guarded<linnet_model*>(nullptr, bytes, [&] {
    return NewModel(linnet::Input({static_cast<const char*>(bytes), size}, "the model in memory"),
                    precision);
  });
}

void linnet_model_free(linnet_model* model) { delete model; }

int linnet_model_input_dim(const linnet_model* model) {
  return Guarded(-1, model, [&] { return model->model->nnet.InputDim(); });
}

int linnet_model_output_dim(const linnet_model* model) {
  return Guarded(-1, model, [&] { return model->model->nnet.OutputDim(); });
}

linnet_stream* linnet_stream_new(const linnet_model* model) {
  return Guarded<linnet_stream*>(nullptr, model, [&] { return new linnet_stream{model->model}; });
}

void linnet_stream_free(linnet_stream* stream) { delete stream; }

int linnet_stream_accept_features(linnet_stream* stream, const float* features, int frames) {
  return Advance(stream, features, frames, [&] {
    const int dim = stream->model->nnet.InputDim();
    return stream->stream.AcceptFeatures({reinterpret_cast<const std::byte*>(features), frames, dim,
                                          dim, linnet::DataType::kFloat,
                                          stream->model->nnet.GetDevice()});
  });
}

int linnet_stream_accept_audio(linnet_stream* stream, const float* samples, int count, int rate) {
  return Advance(stream, samples, count, [&] {
    return stream->stream.AcceptAudio({samples, static_cast<size_t>(count)}, rate);
  });
}

int linnet_stream_finish(linnet_stream* stream) {
  return Advance(stream, nullptr, 0, [&] { return stream->stream.Finish(); });
}

const float* linnet_stream_output(const linnet_stream* stream) {
  return Guarded<const float*>(
      nullptr, stream, [&] { return reinterpret_cast<const float*>(stream->output.Data()); });
}

const char* linnet_stream_text(linnet_stream* stream) {
  return Guarded<const char*>(nullptr, stream, [&] { return stream->stream.Text().c_str(); });
}
