// What nnet-bench reports, apart from its times, which no test can know.
#include "linnet/base/text.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

TEST_CASE_METHOD(Scratch, "a model without a front end is timed on features, whole and live",
                 "[app]") {
  WriteFile("model", "<LinearTransform> 2 3 [ 1 2 3; 4 5 6 ]");
  const std::string report =
      Words(ShellOutput("nnet-bench --model=model --seconds=0.5 --chunk-seconds=0.2"));
  INFO(report);
  CHECK(report.starts_with("6 parameters"));
  CHECK(Mentions(report, {"0.5 s of features", "in chunks of 0.2 s", "100.0% component 1"}));
  CHECK_FALSE(Mentions(report, {"front end"}));
}

// Even the smallest training workload takes long under a sanitiser.
#ifndef LINNET_SANITIZED
TEST_CASE_METHOD(Scratch, "a training workload gives its frames a second", "[app]") {
  const std::vector<std::string> row = Split(ShellOutput("nnet-bench conformer-train"));
  REQUIRE(row.size() == 3);
  CHECK(row[0] == "conformer-train");
  CHECK(ParseNumber<int>(row[2]).value_or(0) > 0);
}
#endif

}  // namespace
}  // namespace linnet::test
