#include "linnet/model/task.h"

#include "linnet/nnet/file/low-precision.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

Model ModelOf(const std::string& prototype) {
  Input input(prototype, "the prototype");
  return ModelFile(input, ModelFile::Kind::kPrototype, [] { return 8000.0F; })
      .Finish({}, Device::Cpu());
}

/// A layer with an output for each symbol, and then these lines.
Model Ending(const std::string& symbols, const std::string& lines = "") {
  return ModelOf(
      fmt::format("<AffineTransform> <InputDim> 3 <OutputDim> auto\n{}\n<Symbols> {} </Symbols>",
                  lines, symbols));
}

TEST_CASE("a model's symbols and its pooling tell its task", "[model]") {
  using enum Task::Kind;
  CHECK(Task::Of(ModelOf("<Tanh> <InputDim> 3")).kind == kPlainOutputs);
  CHECK(Task::Of(Ending("2 <blk> a")).kind == kCtc);
  CHECK(Task::Of(Ending("2 <none> a")).kind == kFrameClasses);
  CHECK(Task::Of(Ending("1 speech")).has_one_logit);
  CHECK(Task::Of(Ending("2 no yes")).kind == kUtteranceLabels);
  CHECK(Task::Of(Ending("2 no yes")).MayClassifyFrames());
  const Task pooled = Task::Of(Ending("2 <none> a", "<SequencePooling>"));
  CHECK(pooled.kind == kUtteranceLabels);
  CHECK_FALSE(pooled.MayClassifyFrames());
  CHECK(Task::ClassesOf(Symbols({"speech"}), kFrameClasses).Names() ==
        std::vector<std::string>{"<none>", "speech"});
}

TEST_CASE("a task reads outputs by what the last component says that they are", "[model]") {
  const auto probability = [](const Model& model, const Plain& outputs) {
    CuMatrix<float> row(outputs.View(), Device::Cpu());
    Task::Of(model).ToLogProbabilities(row);
    return std::exp(row.HostRow(0)[0]);
  };
  const auto is_near = [](double found, double expected) {
    return std::abs(found - expected) < 1e-5;
  };
  CHECK(is_near(probability(Ending("2 <blk> a"), {{0, std::log(3)}}), 0.25));
  CHECK(is_near(probability(Ending("2 <blk> a", "<Softmax>"), {{0.2, 0.8}}), 0.2));
  CHECK(is_near(probability(Ending("2 <none> a", "<Sigmoid>"), {{0.7, 0.9}}), 0.7));
  CHECK(is_near(probability(Ending("1 speech"), {{std::log(4)}}), 0.8));
  CHECK(is_near(probability(Ending("1 speech", "<Sigmoid>"), {{0.3}}), 0.3));
}

TEST_CASE("int8 spares the first product unless the features are normalised before it", "[model]") {
  const auto spared = [](const std::string& lines) {
    return FirstProductOnRawFeatures(
        ModelOf("<Tanh> <InputDim> 4\n" + lines + "\n<AffineTransform>").nnet);
  };
  for (const char* norm : {"<LayerNorm>", "<RmsNorm>", "<BatchNorm>", "<GroupNorm> <Groups> 2",
                           "<AddShift>\n<Rescale>"}) {
    CAPTURE(norm);
    CHECK(spared(norm) == -1);
  }
  CHECK(spared("<Rescale>") == 2);
  CHECK(spared("<Rescale>\n<AddShift>") == 3);
}

}  // namespace
}  // namespace linnet::test
