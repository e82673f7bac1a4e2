#include "linnet/nnet/new-component.h"

#include "linnet/nnet/nnet.h"
#include "linnet/nnet/registry.h"

namespace linnet {
namespace {

/// Takes the options from a subclass, and draws the parameters.
class FieldInitializer : public Fields {
 public:
  FieldInitializer(const ComponentHeader& header, const Start& start)
      : header_(header), start_(start), component_(header.kind->make()) {}

  std::unique_ptr<Component> Make() {
    component_->Describe(*this);
    const ComponentHeader complete{header_.kind, component_->InputDim(), component_->OutputDim()};
    complete.ApplyTo(*component_);
    component_->SetName(name_);
    component_->MoveTo(Device::Cpu());
    return std::move(component_);
  }

  void Visit(const Setting& option) override {
    options_.Add(option.name, option.target, option.IsRequired());
  }

  void EndOptions() override {
    header_.output_dim_is_open = !TakeOptions();
    options_.RequireComplete();
    if (header_.output_dim_is_open) header_.output_dim = header_.input_dim;
    header_.ApplyTo(*component_);
  }

  void Param(std::string_view /*name*/, Parameter& parameter, Shape shape, Initializer initializer,
             const UpdateRule& /*rule*/) override {
    MatrixBuffer value;
    value.Resize(shape.rows, shape.cols, DataType::kFloat, Device::Cpu());
    for (int row = 0; row < shape.rows; ++row) {
      for (int col = 0; float& element : value.View().HostRow<float>(row)) {
        element = static_cast<float>(initializer(start_.random, row, col++));
      }
    }
    parameter.Reset(std::move(value));
  }

  void Counts(std::string_view /*name*/, CuMatrix<double>& counts, Shape shape) override {
    counts = CuMatrix<double>(shape.rows, shape.cols, Device::Cpu());
  }

  const Start* Starting() const override { return &start_; }

 protected:
  /// Returns whether the output's size was given.
  virtual bool TakeOptions() = 0;

  ComponentHeader header_;
  TaggedValues options_;
  std::string name_;

 private:
  Start start_;
  std::unique_ptr<Component> component_;
};

class FromLine final : public FieldInitializer {
 public:
  FromLine(Reader& line, const ComponentHeader& header, int auto_dim, const Start& start)
      : FieldInitializer(header, start), line_(line), auto_dim_(auto_dim) {
    options_.Add("<InputDim>", &header_.input_dim, /*required=*/header.input_dim == 0);
    options_.Add(OutputToken(), TaggedValues::Custom{this, ReadOutputDim});
  }

 private:
  bool TakeOptions() override {
    options_.Add(kNameTag, &name_);
    options_.Read(line_);
    if (!line_.AtEnd()) options_.RefuseNext(line_, "the end of the line");
    return options_.WasGiven(OutputToken());
  }

  std::string_view OutputToken() const {
    return header_.kind->IsEesen() ? header_.kind->eesen_size_token : "<OutputDim>";
  }

  static void ReadOutputDim(Reader& reader, std::string_view /*name*/, void* target) {
    auto& self = *static_cast<FromLine*>(target);
    const bool automatic = reader.TryToken("auto");
    Require(!automatic || self.auto_dim_ > 0,
            "'auto' needs a <Symbols> block, or nnet-train to count the classes");
    self.header_.output_dim = automatic ? self.auto_dim_ : reader.ReadInt();
  }

  Reader& line_;
  int auto_dim_;
};

class FromSpec final : public FieldInitializer {
 public:
  FromSpec(const ComponentSpec& spec, const Start& start)
      : FieldInitializer({&KindOf(spec.marker), spec.input_dim, spec.output_dim}, start),
        spec_(spec) {}

  void Param(std::string_view name, Parameter& parameter, Shape shape, Initializer initializer,
             const UpdateRule& rule) override {
    const auto given = spec_.parameters.find(std::string(name));
    if (given == spec_.parameters.end()) {
      FieldInitializer::Param(name, parameter, shape, initializer, rule);
      return;
    }
    const ConstMatrixView value = given->second;
    Require(value.NumRows() == shape.rows && value.NumCols() == shape.cols,
            "found '{}' of {} x {}, expected {} x {}", name, value.NumRows(), value.NumCols(),
            shape.rows, shape.cols);
    parameter.Reset({value, DataType::kFloat, Device::Cpu()});
  }

 private:
  bool TakeOptions() override {
    for (const auto& [name, value] : spec_.options) options_.Set(name, value);
    return spec_.output_dim != 0;
  }

  const ComponentSpec& spec_;
};

}  // namespace

std::unique_ptr<Component> MakeComponent(const ComponentSpec& spec) {
  Random random(spec.seed);
  const auto no_files = [](std::string_view name) -> Nnet {
    throw Error("{} can be named only in a prototype", name);
  };
  const auto named_dim = [&](std::string_view /*name*/) { return spec.named_dim; };
  const Fields::Start start{random, no_files, no_files, named_dim};
  return WithContext(spec.marker, [&] { return FromSpec(spec, start).Make(); });
}

std::unique_ptr<Component> DrawComponent(const ComponentKind& kind, Reader& line, int input_dim,
                                         int auto_output_dim, const Fields::Start& start) {
  return FromLine(line, {&kind, input_dim}, auto_output_dim, start).Make();
}

}  // namespace linnet
