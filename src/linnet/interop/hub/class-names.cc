#include "linnet/interop/hub/class-names.h"

#include "linnet/base/text.h"

namespace linnet {
namespace {

nlohmann::json LabelsById(const JsonFile& config) {
  return config.Get("id2label", nlohmann::json::object());
}

std::string ClassName(const nlohmann::json& labels, int output) {
  const auto label = labels.find(std::to_string(output));
  Require(label != labels.end(), "found no name for output {} of {}", output, labels.size());
  Require(label->is_string() || label->is_number_integer(), "found {} for output {}, expected text",
          Quoted(label->dump()), output);
  const std::string text = label->is_string() ? label->get<std::string>() : label->dump();
  std::string name = Join(Split(text), "_");
  Require(!name.empty(), "found an empty name for output {}", output);
  RequireText(name);
  // A blank would make the model one of transcripts.
  const bool is_reserved = Symbols({name}).HasBlank() || EqualsIgnoringCase(name, "</Symbols>");
  Require(!is_reserved, "found {}, which is a reserved name", Quoted(name));
  return name;
}

}  // namespace

int CountClasses(const JsonFile& config) {
  const nlohmann::json labels = LabelsById(config);
  // transformers leaves both settings out for two classes without names.
  return labels.empty() ? config.Get("num_labels", 2) : static_cast<int>(labels.size());
}

Symbols ReadClassNames(const JsonFile& config) {
  const std::string one_of_many = "single_label_classification";
  if (config.Get("problem_type", one_of_many) != one_of_many)
    config.Refuse("problem_type", one_of_many + " or null, which these classes are trained for");
  const nlohmann::json labels = LabelsById(config);
  const int count = CountClasses(config);
  return WithContext("id2label in config.json", [&] {
    std::vector<std::string> names;
    for (int output = 0; output < count; ++output)
      names.push_back(labels.empty() ? fmt::format("LABEL_{}", output) : ClassName(labels, output));
    return Symbols(names);
  });
}

}  // namespace linnet
