// The files of a model in a folder of Hugging Face's transformers.
#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "linnet/base/error.h"
#include "linnet/tensor/tensor.h"

namespace linnet {

/// The settings of one JSON file.
class JsonFile {
 public:
  /// A file that is not `required` may be absent, and then has no settings.
  JsonFile(const std::filesystem::path& path, bool required);

  const nlohmann::json& All() const { return values_; }
  template <typename T>
  T Get(const std::string& key, const T& absent) const {
    if (!values_.contains(key) || values_[key].is_null()) return absent;
    if (!Fits(values_[key], nlohmann::json(absent)))
      Refuse(key, "a value such as " + nlohmann::json(absent).dump());
    return values_[key].get<T>();
  }
  /// The settings in one of its objects.
  JsonFile Part(const std::string& key) const {
    JsonFile part = *this;
    if (!values_.value(key, nlohmann::json()).is_object()) Refuse(key, "an object");
    part.values_ = values_[key];
    return part;
  }
  /// Throws for a setting that is switched on, unless `is_known`, or all models have it.
  void RefuseUnknown(bool (*is_known)(const std::string& key)) const;
  [[noreturn]] void Refuse(const std::string& key, std::string_view expected) const;

 private:
  static bool Fits(const nlohmann::json& value, const nlohmann::json& example);

  std::string name_;
  nlohmann::json values_ = nlohmann::json::object();
};

/// Those of the feature extractor.
JsonFile FeatureSettings(const std::filesystem::path& folder);

/// Those of model.safetensors, or of its shards. Each can be taken once.
class FolderWeights {
 public:
  explicit FolderWeights(const std::filesystem::path& folder);

  bool Has(const std::string& name) const { return tensors_.contains(name); }
  /// Renames those that have this prefix.
  void DropPrefix(const std::string& prefix);
  void Ignore(const std::string& prefix);
  Tensor Take(const std::string& name, const Sizes& shape);
  void RequireAllTaken() const;
  /// The module of the tensors that were taken since the last call.
  std::string ModuleOfTaken();

 private:
  std::map<std::string, Tensor> tensors_;
  std::vector<std::string> taken_from_;
};

}  // namespace linnet
