// What components that hold several networks share.
#pragma once

#include "linnet/base/text.h"
#include "linnet/nnet/run/nnet-pass.h"

namespace linnet::components {

/// A prototype's list of file names, which runs from <Name> to </Name>.
inline TaggedValues::Custom FileList(std::vector<std::string>& files) {
  return {&files, [](Reader& reader, std::string_view name, void* target) {
            const std::string end = fmt::format("</{}", name.substr(1));
            while (!reader.TryToken(end))
              static_cast<std::vector<std::string>*>(target)->push_back(reader.ReadWord(end));
          }};
}

/// The network of whichever of the two files a prototype named.
inline Nnet NamedNetwork(const Fields::Start& start, const std::string& model_file,
                         const std::string& prototype_file, std::string_view choices) {
  Require(model_file.empty() != prototype_file.empty(), "expected one of {}", choices);
  return model_file.empty() ? start.from_prototype(prototype_file) : start.from_model(model_file);
}

/// Lists a count, and then each network after a token and its number.
inline void DescribeNetworks(Fields& fields, std::string_view count_token, std::string_view token,
                             std::string_view name, std::vector<Nnet>& networks) {
  auto count = static_cast<int>(networks.size());
  fields.Token(count_token);
  fields.Value(count_token, &count);
  RequireDim(count_token, count);
  fields.NewLine();
  for (int index = 0; index < count; ++index) {
    int number = index + 1;
    fields.Token(token);
    if (fields.Stores()) fields.Value(token, &number);
    Require(number == index + 1, "found {} {}, expected {}", token, number, index + 1);
    fields.NewLine();
    if (index == std::ssize(networks)) networks.emplace_back();
    fields.Network(fmt::format("{}_{}", name, number), networks[index]);
    Require(!networks[index].Empty(), "{} {} is empty, expected at least one component", token,
            number);
  }
}

}  // namespace linnet::components
