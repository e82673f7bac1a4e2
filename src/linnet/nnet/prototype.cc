#include "linnet/nnet/prototype.h"

#include "linnet/base/text.h"
#include "linnet/nnet/new-component.h"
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
  const auto from_prototype = [this](std::string_view name) { return BuildFile(name); };
  const auto draw = [&] {
    return DrawComponent(kind, reader, input_dim, auto_output_dim_, {random_, from_prototype});
  };
  return depth_ < kDeepestContext ? WithContext(ComponentLabel(index, kind.marker), draw) : draw();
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
