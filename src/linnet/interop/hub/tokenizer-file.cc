#include "linnet/interop/hub/tokenizer-file.h"

#include <unordered_map>

#include "linnet/base/text.h"

namespace linnet {

TokenizerFile::TokenizerFile(const std::filesystem::path& folder,
                             const std::string& decoder_type) try {
  const JsonFile file(folder / "tokenizer.json", /*required=*/true);
  const JsonFile decoder = file.Part("decoder");
  if (decoder.Get<std::string>("type", "") != decoder_type) decoder.Refuse("type", decoder_type);
  const nlohmann::json& model = file.All().at("model");
  Require(model.at("vocab").is_object(), "tokenizer.json: expected the vocabulary of BPE");
  for (const auto& item : model.at("vocab").items())
    names[item.value().get<int64_t>()] = item.key();
  for (const nlohmann::json& added : file.All().value("added_tokens", nlohmann::json::array())) {
    const auto id = added.at("id").get<int64_t>();
    names[id] = added.at("content").get<std::string>();
    if (added.value("special", false)) special.insert(id);
  }
  for (const nlohmann::json& merge : model.at("merges")) {
    merged.push_back(Join(merge.is_string() ? Split(merge.get<std::string>(), " ")
                                            : merge.get<std::vector<std::string>>(),
                          ""));
  }
  for (const auto& [id, name] : names) {
    Require(name.empty() || (Split(name) == std::vector{name} && IsText(name)),
            "tokenizer.json: found the token {}, expected text without spaces", Quoted(name));
  }
} catch (const nlohmann::json::exception& error) {
  throw Error("{}: {}", (folder / "tokenizer.json").native(), error.what());
}

std::optional<std::string> TokenizerFile::MergeOutOfOrder() const {
  std::unordered_map<std::string_view, int64_t> numbers;
  for (const auto& [number, name] : names) numbers[name] = number;
  for (int64_t before = 0; const std::string& name : merged) {
    if (!numbers.contains(name) || numbers[name] < before) return name;
    before = numbers[name];
  }
  return std::nullopt;
}

}  // namespace linnet
