#include "linnet/interop/hub/folder.h"

#include <algorithm>
#include <set>

#include "linnet/base/text.h"
#include "linnet/interop/component-names.h"
#include "linnet/interop/safetensors.h"
#include "linnet/io/input.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

std::set<std::string> WeightFiles(const fs::path& folder) {
  if (fs::exists(folder / "model.safetensors")) return {"model.safetensors"};
  if (!fs::exists(folder / "model.safetensors.index.json")) {
    const bool pickled = fs::exists(folder / "pytorch_model.bin") ||
                         fs::exists(folder / "pytorch_model.bin.index.json");
    throw Error(
        "{}: found no model.safetensors{}", folder.native(),
        pickled ? ". pytorch_model.bin is a pickle, which can run any code, and is not read. To "
                  "convert it: transformers.CLASS.from_pretrained(FOLDER).save_pretrained(FOLDER), "
                  "where CLASS is the one that config.json names under architectures"
                : "");
  }
  const JsonFile index(folder / "model.safetensors.index.json", /*required=*/true);
  std::set<std::string> files;
  for (const json& file : index.Get("weight_map", json::object())) {
    const fs::path name = file.is_string() ? file.get<std::string>() : "";
    // With this ending, no name can be taken for a command.
    if (name != name.filename() || name.extension() != ".safetensors")
      index.Refuse("weight_map", "the names of .safetensors files in the same folder");
    files.insert(name);
  }
  return files;
}

}  // namespace

JsonFile::JsonFile(const fs::path& path, bool required) : name_(path) {
  constexpr int64_t kLongest = 16 << 20;
  constexpr int kDeepest = 32;
  if (!required && !fs::exists(path)) return;
  const std::string text = Input(fs::absolute(path).native()).ReadUpTo(kLongest + 1);
  Require(std::ssize(text) <= kLongest, "{}: found over 16 MiB, expected settings", name_);
  try {
    values_ = json::parse(text, [&](int depth, json::parse_event_t /*event*/, json& /*item*/) {
      Require(depth <= kDeepest, "{}: it is nested over {} deep", name_, kDeepest);
      return true;
    });
  } catch (const json::exception& error) {
    throw Error("{}: {}", name_, error.what());
  }
  Require(values_.is_object(), "{}: expected a JSON object", name_);
}

bool JsonFile::Fits(const json& value, const json& example) {
  if (example.is_number_integer())
    return value.is_number_integer() && value >= 0 && value <= INT32_MAX;
  if (example.is_number()) return value.is_number() && value >= 0 && value <= INT32_MAX;
  if (value.type() != example.type()) return false;
  return !example.is_array() ||
         std::ranges::all_of(value, [&](const json& item) { return Fits(item, example[0]); });
}

void JsonFile::Refuse(const std::string& key, std::string_view expected) const {
  throw Error("{}: {}: {}", name_, Quoted(key),
              Mismatch(values_.value(key, json()).dump(), expected));
}

void JsonFile::RefuseUnknown(bool (*is_known)(const std::string&)) const {
  // They serve in training, or transformers itself.
  static const std::vector<std::string> common = Split(
      "model_type architectures dtype torch_dtype transformers_version tokenizer_class id2label "
      "label2id num_labels initializer_range gradient_checkpointing use_cache return_dict");
  for (const auto& item : values_.items()) {
    const std::string& key = item.key();
    const bool is_common = std::ranges::count(common, key) > 0 || key.starts_with('_') ||
                           key.ends_with("_token_id") || key.ends_with("layerdrop") ||
                           key.find("dropout") != std::string::npos;
    if (!is_common && !is_known(key) && !item.value().is_null() && item.value() != false)
      Refuse(key, "false or null, because Linnet does not know this setting");
  }
}

JsonFile FeatureSettings(const fs::path& folder) {
  // A processor that is saved over an older folder leaves both files, and transformers takes this.
  const JsonFile processor(folder / "processor_config.json", /*required=*/false);
  return processor.All().contains("feature_extractor")
             ? processor.Part("feature_extractor")
             : JsonFile(folder / "preprocessor_config.json", /*required=*/true);
}

FolderWeights::FolderWeights(const fs::path& folder) {
  for (const std::string& file : WeightFiles(folder)) {
    for (const auto& [name, tensor] : Safetensors::Read(fs::absolute(folder / file)).tensors)
      Require(tensors_.emplace(name, tensor).second, "two shards hold {}", Quoted(name));
  }
}

void FolderWeights::DropPrefix(const std::string& prefix) {
  for (const auto& [name, tensor] : std::exchange(tensors_, {})) {
    const std::string rest = name.starts_with(prefix) ? name.substr(prefix.size()) : name;
    Require(tensors_.emplace(rest, tensor).second, "found {} twice", Quoted(rest));
  }
}

void FolderWeights::Ignore(const std::string& prefix) {
  std::erase_if(tensors_, [&](const auto& entry) { return entry.first.starts_with(prefix); });
}

Tensor FolderWeights::Take(const std::string& name, const Sizes& shape) {
  Require(Has(name), "found no tensor {}, which config.json calls for", Quoted(name));
  const Tensor tensor = tensors_.extract(name).mapped();
  Require(tensor.Shape() == shape && IsFloating(tensor.Type()),
          "found {} of shape {}, expected floating-point values of shape {}", Quoted(name),
          Show(tensor.Shape()), Show(shape));
  taken_from_.push_back(name.substr(0, name.rfind('.')));
  return tensor.To(DType::kFloat32);
}

std::string FolderWeights::ModuleOfTaken() { return CommonModule(std::exchange(taken_from_, {})); }

void FolderWeights::RequireAllTaken() const {
  if (tensors_.empty()) return;
  throw Error("Linnet has no place for the tensor {}{}", Quoted(tensors_.begin()->first),
              tensors_.size() > 1 ? fmt::format(", or for {} others", tensors_.size() - 1) : "");
}

}  // namespace linnet
