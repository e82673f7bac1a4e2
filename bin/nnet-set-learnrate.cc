#include "linnet/app/program.h"
#include "linnet/base/log.h"
#include "linnet/model/edit.h"
#include "linnet/model/full/selection.h"

int main(int argc, char** argv) {
  linnet::Program program({"nnet-set-learnrate",
                           "Set the components' factors on the learning rate; 0 freezes them.",
                           "MODEL-IN MODEL-OUT", "--components=1:3 --coef=0 in.nnet out.nnet"});
  bool binary = true;
  std::string components;
  float coef = 1;
  float weight_coef = 1;
  float bias_coef = 1;
  program.Add("binary", &binary, "Write the model in binary");
  program.Add("components", &components,
              "Components to set, such as 1:3:5, 1-4 or 'encoder.layers.*'; all if empty");
  program.Add("coef", &coef, "Factor for weights and biases");
  program.Add("weight-coef", &weight_coef, "Further factor for weights");
  program.Add("bias-coef", &bias_coef, "Further factor for biases");
  return program.Run(argc, argv, 2, 2, [&](const auto& args) {
    linnet::Model model = linnet::Model::Read(args[0]);
    const std::vector<bool> chosen = linnet::WithContext("--components", [&] {
      return components.empty() ? std::vector<bool>(model.NumComponents(), true)
                                : linnet::SelectComponents(model, components);
    });
    for (int index = 0; index < model.NumComponents(); ++index) {
      if (chosen[index])
        linnet::SetLearnRateCoefs(model.GetComponent(index), coef * weight_coef, coef * bias_coef);
    }
    model.Write(args[1], binary);
    LINNET_LOG("Wrote {}", args[1]);
  });
}
