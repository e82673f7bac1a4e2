#include "linnet/model/info.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linnet/base/text.h"

namespace linnet {
namespace {

std::string Moments(ConstMatrixView view) {
  const std::vector<float> values = ToVector<float>(view);
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double second = 0;
  double third = 0;
  double fourth = 0;
  for (const float value : values) {
    const double square = (value - mean) * (value - mean);
    second += square / count;
    third += square * (value - mean) / count;
    fourth += square * square / count;
  }
  const auto [least, most] = std::ranges::minmax(values);
  const bool varies = most > least;
  return fmt::format("( min {:g}, max {:g}, mean {:g}, stddev {:g}, skewness {:g}, kurtosis {:g} )",
                     least, most, mean, std::sqrt(second),
                     varies ? third / std::pow(second, 1.5) : 0,
                     varies ? fourth / (second * second) - 3 : 0);
}

struct FieldCounter final : Fields {
  int64_t count = 0;

  void Param(std::string_view /*name*/, Parameter& parameter, Shape /*shape*/,
             Initializer /*initializer*/, const UpdateRule& rule) override {
    if (rule.learned) count += int64_t{parameter.NumRows()} * parameter.NumCols();
  }
  void Network(std::string_view /*name*/, Nnet& nnet) override { count += CountParameters(nnet); }
};

class FieldPrinter final : public Fields {
 public:
  void Visit(const Setting& option) override {
    if (option.IsWritten()) Value(option.name, option.target);
  }

  void Value(std::string_view name, Target target) override {
    Output output;
    Writer writer(output, /*binary=*/false);
    TaggedValues::WriteValue(writer, target);
    settings_ += fmt::format("{} {} ", name, Trim(output.Text()));
  }

  void Param(std::string_view name, Parameter& parameter, Shape /*shape*/,
             Initializer /*initializer*/, const UpdateRule& /*rule*/) override {
    if (!parameter.Empty()) details_ += fmt::format("  {} {}\n", name, Moments(parameter.Value()));
  }

  void Network(std::string_view name, Nnet& nnet) override {
    (name == kSelectorName ? last_ : details_) += fmt::format("{} {{\n{}}}\n", name, Info(nnet));
  }

  void Counts(std::string_view name, CuMatrix<double>& counts, Shape /*shape*/) override {
    details_ += fmt::format("  {} {}\n", name, Moments(counts));
  }

  bool Stores() const override { return false; }

  std::string Text() const { return settings_ + "\n" + details_ + last_; }

 private:
  std::string settings_;
  std::string details_;
  std::string last_;
};

std::string LookAhead(const Model& model) {
  const Nnet& nnet = model.nnet;
  // A hybrid model normalises live audio as it comes.
  if (model.frontend && !model.hybrid && model.frontend->NeedsWholeUtterance())
    return "look-ahead the whole utterance, for the front end" +
           std::string(model.frontend->subtract_mean ? "'s <SubtractMean>\n" : "\n");
  const FrameContext context = nnet.GetContext();
  for (int index = 0; context.whole && index < nnet.NumComponents(); ++index) {
    if (nnet.GetComponent(index).GetContext().whole)
      return fmt::format("look-ahead the whole utterance, for layer {} {}\n", index + 1,
                         nnet.GetComponent(index).Marker());
  }
  // An output stands for a stride of frames, and need not wait for more than those.
  const int64_t frames = std::max<int64_t>(context.future - (nnet.GetFrameMap().stride - 1), 0);
  return fmt::format("look-ahead {} frame{}{}\n", frames, frames == 1 ? "" : "s",
                     model.frontend
                         ? fmt::format(" ({:.0f} ms)", 1000 * model.frontend->RowSeconds() * frames)
                         : "");
}

/// Nothing for a network that keeps the frame rate.
std::string OutputRate(const Model& model) {
  const FrameMap map = model.nnet.GetFrameMap();
  if (map.pooled) return "output-rate one row for the utterance\n";
  if (map.stride == 1) return "";
  return fmt::format(
      "output-rate a row for every {} frames{}\n", map.stride,
      model.frontend ? fmt::format(" ({:g} ms)", 1000 * model.OutputRowSeconds()) : "");
}

}  // namespace

int64_t CountParameters(const Nnet& nnet) {
  FieldCounter counter;
  for (int index = 0; index < nnet.NumComponents(); ++index)
    nnet.GetComponent(index).Inspect(counter);
  return counter.count;
}

std::string Info(const Nnet& nnet, int first_number) {
  std::string text = fmt::format("num-components {}\n", nnet.NumComponents());
  if (nnet.Empty()) return text;
  text += fmt::format("input-dim {}\noutput-dim {}\nnumber-of-parameters {:g} millions\n",
                      nnet.InputDim(), nnet.OutputDim(),
                      static_cast<double>(CountParameters(nnet)) / 1e6);
  for (int index = 0; index < nnet.NumComponents(); ++index) {
    const Component& component = nnet.GetComponent(index);
    FieldPrinter fields;
    std::string name = component.Name();
    if (!name.empty()) fields.Value(kNameTag, &name);
    component.Inspect(fields);
    text +=
        fmt::format("component {} : {}, input-dim {}, output-dim {}, {}", index + first_number,
                    component.Marker(), component.InputDim(), component.OutputDim(), fields.Text());
  }
  return text;
}

std::string Info(const Model& model) {
  Output blocks;
  Writer writer(blocks, /*binary=*/false);
  if (model.frontend) model.frontend->Write(writer, /*tables=*/false);
  if (!model.symbols.Empty()) model.symbols.Write(writer);
  std::string text = Info(model.nnet) + blocks.Text() + OutputRate(model) + LookAhead(model);
  if (const auto& decoder = model.decoder) {
    text += fmt::format("decoder {{\n{}tokens {}\nlanguages {}\n}}\n",
                        Info(decoder->nnet, model.nnet.NumComponents() + 1), decoder->tokens.Size(),
                        std::max<size_t>(decoder->languages.size(), 1));
  }
  if (const auto& transducer = model.transducer) {
    const int first = model.nnet.NumComponents() + 1;
    text += fmt::format("predictor {{\n{}}}\njoiner {{\n{}}}\n", Info(transducer->predictor, first),
                        Info(transducer->joiner, first + transducer->predictor.NumComponents()));
  }
  if (const auto& hybrid = model.hybrid) {
    text += fmt::format("hybrid of {} pdfs and {} transition-ids\n", hybrid->NumPdfs(),
                        hybrid->NumIds());
  }
  if (model.detector) {
    text += fmt::format("detector of {} components, with {} parameters\n",
                        model.detector->NumComponents(), CountParameters(model.detector->nnet));
  }
  return text;
}

}  // namespace linnet
