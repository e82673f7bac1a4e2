#include "linnet/app/info-job.h"

#include "linnet/app/arguments.h"
#include "linnet/io/model-name.h"
#include "linnet/model/info.h"
#include "linnet/report/model-page.h"
#include "linnet/report/model-summary.h"

namespace linnet {

void InfoJob::Register(Options& options) {
  options.Add("summary", &summary,
              "Print a short table instead, in which a block that repeats is shown once");
  options.Add("report", &report,
              "HTML file to draw the network in instead, with its branches, sizes and weights");
}

void InfoJob::Run(const std::string& model_name) const {
  if (!summary && report.empty()) {
    PrintToStandardOutput(Info(Model::Read(model_name)));
    return;
  }
  RefuseReplacing(ModelPath(model_name), report);
  Input input(ModelPath(model_name));
  const ModelFile file = ModelFile::ReadStored(input);
  RefuseReplacing(file.weights_path, report);
  const Model& model = file.model;
  if (summary) PrintToStandardOutput(ModelSummary(model));
  if (!report.empty()) {
    Output page(report);
    page.Write(ModelPage(model_name, model));
    page.Close();
  }
}

}  // namespace linnet
