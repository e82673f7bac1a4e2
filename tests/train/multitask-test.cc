// Kaldi's multitask objective, and its feature transforms, against steps worked by hand.
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

/// Two frames, which pass through a model that starts with weights of zero.
struct WithTwoTasks : Scratch {
  WithTwoTasks() {
    WriteFile("feats", "u [ 1\n2 ]\n");
    // The first frame has a target in each task, and the second only in the second task.
    WriteFile("post", "u [ 0 1 3 1 ] [ 2 1 ]\n");
    WriteFile("model", "<LinearTransform> 4 1 [ 0; 0; 0; 0 ] <BlockSoftmax> 4 4 [ 2 2 ]");
  }

  static std::string LogOf(const std::string& flags) {
    return Shell("nnet-train-perutt --use-gpu=no --learn-rate=1 " + flags +
                 " ark:feats ark:post model out")
        .err;
  }

  static Plain Weights() { return Model::Read("out").nnet.Parameters().at(0).parameter->Value(); }
};

TEST_CASE_METHOD(WithTwoTasks, "each task learns from its own targets, at its own weight",
                 "[train]") {
  const std::string objective = "--objective-function=multitask,xent,2,1,xent,2,0.25";
  // Each loss is log 2, and the overall one is 1.25 times that.
  CHECK(Mentions(LogOf(objective), {"Loss 2, AvgLoss: 0.693147", "(OVERALL), AvgLoss: 0.866434"}));
  // The sum of (target - 0.5) * feature, times the task's weight.
  CHECK(Distance(Weights(), {{0.5}, {-0.5}, {0.125}, {-0.125}}) < 1e-6);

  WriteFile("shift", "<AddShift> 1 1 [ 3 ]");
  LogOf(objective + " --feature-transform=shift");
  CHECK(Distance(Weights(), {{2}, {-2}, {0.125}, {-0.125}}) < 1e-6);
}

TEST_CASE_METHOD(WithTwoTasks, "tasks and transforms that do not fit the model are refused",
                 "[train]") {
  const std::string flag = "--objective-function=multitask,";
  CHECK(Mentions(LogOf(flag + "xent,2,1,mse,1,1"), {"ERROR", "3 outputs together", "has 4"}));
  CHECK(Mentions(LogOf(flag + "xent,5,1"), {"ERROR", "'5'", "from 1 to 4"}));
  CHECK(Mentions(LogOf(flag + "xent,4,much"), {"ERROR", "'much'", "weight"}));
  CHECK(Mentions(LogOf(flag + "ctc,4,1"), {"ERROR", "'ctc'", "xent, mse"}));
  WriteFile("splice", "<Splice> 2 1 [ 0 1 ]");
  CHECK(Mentions(LogOf("--feature-transform=splice"), {"ERROR", "has 2 outputs", "takes 1"}));
}

}  // namespace
}  // namespace linnet::test
