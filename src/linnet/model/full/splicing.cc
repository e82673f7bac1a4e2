#include "linnet/model/full/splicing.h"

#include <algorithm>

#include "linnet/base/text.h"
#include "linnet/io/model-name.h"

namespace linnet {
namespace {

/// Builds one network again, from its own components and new ones.
class Rebuilder {
 public:
  /// Messages count the components from `first_index`, as the model did.
  Rebuilder(Nnet old, int first_index)
      : nnet(old.GetDevice()),
        input_dim_(old.InputDim()),
        first_index_(first_index),
        old_links_(old.GetLinks()),
        old_(std::move(old).TakeComponents()),
        new_index_(old_.size(), kGone) {}

  /// Takes over the old components up to this one.
  void KeepUntil(int end) {
    for (; next_ < end; ++next_) {
      const std::string label = ComponentLabel(first_index_ + next_, old_[next_]->Marker());
      WithContext(label, [&] { Keep(next_); });
    }
  }
  void DropUntil(int end) { next_ = end; }
  /// One component that takes another's place takes its name too, unless it has its own.
  void Add(NewComponents& added, int symbols, bool replaces_one) {
    const int count = nnet.NumComponents();
    added.AppendTo(nnet, input_dim_, symbols);
    if (replaces_one && nnet.NumComponents() == count + 1 &&
        nnet.GetComponent(count).Name().empty())
      nnet.GetComponent(count).SetName(old_[next_ - 1]->Name());
  }

  Nnet nnet;

 private:
  static constexpr int kGone = -1;

  void Keep(int index) {
    new_index_[index] = nnet.NumComponents();
    nnet.Append(std::move(old_[index]));
    const int old_keeper = old_links_.KeeperFor(index);
    if (old_keeper == Links::kNone) return;
    // Names are used again and again, so a wrong <Keep> would often fit.
    const int keeper = nnet.GetLinks().KeeperFor(new_index_[index]);
    const std::string name = Quoted(nnet.GetComponent(new_index_[index]).GetWiring().name);
    const bool is_new_keeper = std::ranges::count(new_index_, keeper) == 0;
    if (new_index_[old_keeper] == kGone) {
      Require(is_new_keeper, "that would part it from the name {}, which component {} gives", name,
              first_index_ + old_keeper + 1);
    } else {
      Require(keeper == new_index_[old_keeper],
              "a new <Keep> would hide the {} that component {} gives it; choose another name",
              name, first_index_ + old_keeper + 1);
    }
  }

  int input_dim_;
  int first_index_;
  Links old_links_;
  std::vector<std::unique_ptr<Component>> old_;
  std::vector<int> new_index_;  // Of each old component.
  int next_ = 0;
};

}  // namespace

NewComponents::NewComponents(std::string_view lines_or_file, uint64_t seed) : seed_(seed) {
  std::string lines(Trim(lines_or_file));
  std::ranges::replace(lines, ';', '\n');
  const bool are_lines = lines.starts_with('<');
  Input input = are_lines ? Input(lines, "") : Input(ModelPath(lines_or_file));
  const ModelFile& file =
      file_.emplace(input, ModelFile::Kind::kEither, [] { return FrontendOptions::kDefaultRate; });
  Require(!file.model.decoder && !file.model.transducer,
          "found a model with a <Decoder>, expected one network");
}

void NewComponents::AppendTo(Nnet& nnet, int input_dim, int symbols) {
  if (!file_) return;
  if (!file_->prototype) {
    nnet.Append(file_->model.nnet);
    return;
  }
  file_->prototype->AppendTo(nnet, {.seed = RandomBits(seed_, places_++),
                                    .input_dim = input_dim,
                                    .auto_output_dim = symbols,
                                    .read_model = ReadNetworkOfModel});
}

void Splice(Model& model, const std::vector<ComponentRun>& runs, Placing placing,
            NewComponents added) {
  Require(!runs.empty(), "found a list that leaves no component");
  int start = 0;
  for (Nnet* nnet : model.Networks()) {
    const int count = nnet->NumComponents();
    Rebuilder rebuilder(std::move(*nnet), start);
    for (const ComponentRun& run : runs) {
      const int first = run.first - start;
      if (first < 0 || first >= count) continue;
      rebuilder.KeepUntil(placing == Placing::kAfter ? first + run.count : first);
      if (placing == Placing::kInstead) rebuilder.DropUntil(first + run.count);
      WithContext("in the new components", [&] {
        rebuilder.Add(added, model.symbols.Size(), placing == Placing::kInstead && run.count == 1);
      });
    }
    rebuilder.KeepUntil(count);
    Require(count == 0 || !rebuilder.nnet.Empty(), "that would leave a network with no components");
    *nnet = std::move(rebuilder.nnet);
    start += count;
  }
  // The file could not be read again otherwise.
  WithContext("<Decoder>", [&] {
    if (model.decoder) model.decoder->Check();
    if (model.transducer) model.transducer->Check();
  });
}

}  // namespace linnet
