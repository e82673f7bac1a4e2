#include "linnet/nnet/prototype.h"

#include "linnet/base/text.h"
#include "linnet/nnet/registry.h"
#include "linnet/nnet/stored-form.h"

namespace linnet {

/// Draws the components of a prototype, and of those that it names, from one random stream.
class PrototypeBuilder {
 public:
  explicit PrototypeBuilder(const PrototypeContext& context)
      : random_(context.seed), auto_output_dim_(context.auto_output_dim) {}

  Nnet Build(const Prototype& prototype, int input_dim) {
    Nnet nnet;
    for (const auto& [text, position] : prototype.lines_) {
      AtPosition(position, [&] {
        nnet.Append(Build(text, nnet.NumComponents(), nnet.Empty() ? input_dim : nnet.OutputDim(),
                          prototype.eesen_));
      });
    }
    return nnet;
  }

  std::unique_ptr<Component> Build(std::string_view line, int index, int input_dim, bool eesen);

 private:
  Nnet BuildFile(std::string_view rxfilename) {
    Require(depth_ < kDeepestNesting, "prototypes are nested more than {} deep", kDeepestNesting);
    Input input(rxfilename);
    Reader reader(input, Reader::Content::kModel);
    ++depth_;
    Nnet nnet = Build(Prototype(reader, [] { return false; }), 0);
    --depth_;
    return nnet;
  }

  Random random_;
  int auto_output_dim_;
  int depth_ = 0;
  int components_ = 0;
};

namespace {

void RequireFewComponents(int64_t count) {
  constexpr int kMost = 10'000;
  Require(count <= kMost, "found over {} components, which is a prototype's limit", kMost);
}

/// EESEN wraps its prototypes in <Nnet>. Without that, its options give a line away.
bool IsEesenLine(std::string_view line, const ComponentKind& kind, bool wrapped) {
  const std::string text = ToLower(line.substr(0, line.find('#')));
  const auto has = [&](std::string_view token) { return text.find(token) != std::string::npos; };
  if (kind.eesen_size_token == "<CellDim>") return has("<celldim>") && !has("<outputdim>");
  return has("<paramrange>") || has("<maxgrad>") ||
         (wrapped && !has("<paramstddev>") && !has("<biasmean>"));
}

class FieldInitializer final : public Fields {
 public:
  FieldInitializer(Reader& reader, Component& component, ComponentHeader header, int auto_dim,
                   Start start)
      : reader_(reader),
        component_(component),
        header_(header),
        auto_dim_(auto_dim),
        start_(start) {
    options_.Add("<InputDim>", &header_.input_dim, /*required=*/header.input_dim == 0);
    options_.Add(OutputToken(), TaggedValues::Custom{this, ReadOutputDim});
  }

  void Option(std::string_view name, Target target, Use use) override {
    options_.Add(name, target, use == Use::kRequired || use == Use::kPrototypeRequired);
  }

  void EndOptions() override {
    options_.Read(reader_);
    if (!reader_.AtEnd()) options_.RefuseNext(reader_, "the end of the line");
    options_.RequireComplete();
    if (!options_.WasGiven(OutputToken())) header_.output_dim = header_.input_dim;
    header_.ApplyTo(component_);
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

 private:
  std::string_view OutputToken() const {
    return header_.kind->IsEesen() ? header_.kind->eesen_size_token : "<OutputDim>";
  }

  static void ReadOutputDim(Reader& reader, std::string_view /*name*/, void* target) {
    auto& self = *static_cast<FieldInitializer*>(target);
    const bool automatic = reader.TryToken("auto");
    Require(!automatic || self.auto_dim_ > 0,
            "'auto' needs a <Symbols> block, or nnet-train to count the classes");
    self.header_.output_dim = automatic ? self.auto_dim_ : reader.ReadInt();
  }

  Reader& reader_;
  Component& component_;
  ComponentHeader header_;
  int auto_dim_;
  Start start_;
  TaggedValues options_;
};

}  // namespace

std::unique_ptr<Component> PrototypeBuilder::Build(std::string_view line, int index, int input_dim,
                                                   bool eesen) {
  // Over all its files: those that name each other twice over would ask for billions.
  RequireFewComponents(++components_);
  Input input{std::string(line), ""};
  Reader reader(input, Reader::Content::kModel);
  const ComponentKind& kind = ReadMarker(
      reader, [&](const ComponentKind& theirs) { return IsEesenLine(line, theirs, eesen); });
  if (ParseNumber<int>(reader.PeekToken()))
    reader.Unexpected("options", " This looks like a stored model, not a prototype.");
  auto component = kind.make();
  const auto from_prototype = [this](std::string_view name) { return BuildFile(name); };
  FieldInitializer fields(reader, *component, {&kind, input_dim}, auto_output_dim_,
                          {random_, from_prototype});
  const auto describe = [&] {
    component->Describe(fields);
    component->MoveTo(Device::Cpu());
  };
  if (depth_ < kDeepestContext) {
    WithContext(ComponentLabel(index, kind.marker), describe);
  } else {
    describe();
  }
  return component;
}

Prototype::Prototype(Reader& reader, FunctionRef<bool()> read_block) {
  reader.Located([&] {
    Require(!reader.IsBinary(), "found a binary file, expected a prototype");
    while (!reader.AtEnd()) {
      const bool wrapper = reader.TryToken("<Nnet>") || reader.TryToken("</Nnet>");
      eesen_ = eesen_ || wrapper;
      if (wrapper || reader.TryToken("<NnetProto>") || reader.TryToken("</NnetProto>") ||
          read_block())
        continue;
      Line& line = lines_.emplace_back(Line{"", reader.Position()});
      RequireFewComponents(std::ssize(lines_));
      reader.Source().ReadLine(line.text);
    }
  });
}

Nnet Prototype::Build(const PrototypeContext& context) const {
  return PrototypeBuilder(context).Build(*this, context.input_dim);
}

std::unique_ptr<Component> InitComponent(std::string_view line, uint64_t seed) {
  return PrototypeBuilder({.seed = seed}).Build(line, 0, 0, /*eesen=*/false);
}

}  // namespace linnet
