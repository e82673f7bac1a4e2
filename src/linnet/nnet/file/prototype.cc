#include "linnet/nnet/file/prototype.h"

#include "linnet/base/text.h"
#include "linnet/nnet/file/stored-form.h"
#include "linnet/nnet/new-component.h"
#include "linnet/nnet/registry.h"

namespace linnet {

/// Draws the components of a prototype, and of those that it names, from one random stream.
class PrototypeBuilder {
 public:
  explicit PrototypeBuilder(const PrototypeContext& context)
      : random_(context.seed), context_(context) {}

  void Append(const Prototype& prototype, int input_dim, Nnet& nnet) {
    for (const auto& [text, position] : prototype.lines_) {
      AtPosition(position, [&] {
        auto component = Build(text, nnet, input_dim, prototype.eesen_);
        const std::string label = ComponentLabel(nnet.NumComponents(), component->Marker());
        WithContext(label, [&] { nnet.Append(std::move(component)); });
      });
    }
  }

  /// The component that follows `before`. `first_dim` is the width of the network's input.
  std::unique_ptr<Component> Build(std::string_view line, const Nnet& before, int first_dim,
                                   bool eesen);

 private:
  Nnet BuildFile(std::string_view rxfilename) {
    Require(depth_ < kDeepestNesting, "prototypes are nested more than {} deep", kDeepestNesting);
    Input input(rxfilename);
    Reader reader(input, Reader::Content::kModel);
    ++depth_;
    Nnet nnet;
    Append(Prototype(reader, [] { return false; }), 0, nnet);
    --depth_;
    return nnet;
  }

  Random random_;
  PrototypeContext context_;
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

}  // namespace

std::unique_ptr<Component> PrototypeBuilder::Build(std::string_view line, const Nnet& before,
                                                   int first_dim, bool eesen) {
  // Over all its files: those that name each other twice over would ask for billions.
  RequireFewComponents(++components_);
  Input input{std::string(line), ""};
  Reader reader(input, Reader::Content::kModel);
  const ComponentKind& kind = ReadMarker(
      reader, [&](const ComponentKind& theirs) { return IsEesenLine(line, theirs, eesen); });
  if (ParseNumber<int>(reader.PeekToken()))
    reader.Unexpected("options", " This looks like a stored model, not a prototype.");
  const auto from_prototype = [this](std::string_view name) { return BuildFile(name); };
  const auto from_model = [this](std::string_view name) {
    Require(context_.read_model != nullptr, "{} can be named only in a prototype file", name);
    return context_.read_model(name);
  };
  const auto named_dim = [&](std::string_view name) { return before.GetLinks().NamedDim(name); };
  const auto draw = [&] {
    return DrawComponent(kind, reader, before.Empty() ? first_dim : before.OutputDim(),
                         context_.auto_output_dim,
                         {random_, from_prototype, from_model, named_dim, /*may_open_files=*/true});
  };
  if (depth_ >= kDeepestContext) return draw();
  return WithContext(ComponentLabel(before.NumComponents(), kind.marker), draw);
}

Prototype::Prototype(Reader& reader, FunctionRef<bool()> read_block) {
  reader.Located([&] {
    Require(!reader.IsBinary(), "found a binary file, expected a prototype");
    std::vector<Repeat> open;
    while (!reader.AtEnd()) {
      if (TryRepeat(reader, open)) continue;
      const bool wrapper = reader.TryToken("<Nnet>") || reader.TryToken("</Nnet>");
      eesen_ = eesen_ || wrapper;
      if (wrapper || reader.TryToken("<NnetProto>") || reader.TryToken("</NnetProto>") ||
          read_block())
        continue;
      Line& line = lines_.emplace_back(Line{"", reader.Position()});
      RequireFewComponents(std::ssize(lines_));
      reader.Source().ReadLine(line.text);
    }
    if (!open.empty())
      AtPosition(open.back().position, [] { throw Error("this <Repeat> has no </Repeat>"); });
  });
}

bool Prototype::TryRepeat(Reader& reader, std::vector<Repeat>& open) {
  if (reader.TryToken("<Repeat>")) {
    const std::string position = reader.Position();
    const int times = WithContext("<Repeat>", [&] { return reader.ReadInt(); });
    Require(times >= 0, "found <Repeat> {}, expected 0 or more", times);
    open.push_back({std::ssize(lines_), times, position});
    return true;
  }
  if (!reader.TryToken("</Repeat>")) return false;
  Require(!open.empty(), "found </Repeat>, expected a <Repeat> before it");
  const Repeat repeat = open.back();
  open.pop_back();
  const std::vector<Line> body(lines_.begin() + repeat.first_line, lines_.end());
  AtPosition(repeat.position,
             [&] { RequireFewComponents(repeat.first_line + repeat.times * std::ssize(body)); });
  lines_.resize(repeat.first_line);
  for (int time = 0; time < repeat.times && !body.empty(); ++time)
    lines_.insert(lines_.end(), body.begin(), body.end());
  return true;
}

Nnet Prototype::Build(const PrototypeContext& context) const {
  Nnet nnet;
  AppendTo(nnet, context);
  return nnet;
}

void Prototype::AppendTo(Nnet& nnet, const PrototypeContext& context) const {
  PrototypeBuilder(context).Append(*this, context.input_dim, nnet);
}

std::unique_ptr<Component> InitComponent(std::string_view line, uint64_t seed) {
  return PrototypeBuilder({.seed = seed}).Build(line, Nnet(), 0, /*eesen=*/false);
}

}  // namespace linnet
