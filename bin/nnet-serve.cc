#include "linnet/app/program.h"
#include "linnet/serve/serve-job.h"

int main(int argc, char** argv) {
  linnet::Program program({"nnet-serve",
                           "Serve transcription to the clients of OpenAI's audio API, of Vosk's "
                           "WebSocket, and of Wyoming.\n"
                           "The search options hold for every request. A MODEL that classifies "
                           "frames listens for wake words.",
                           "MODEL...", "--wyoming-port=10300 whisper-base"});
  linnet::serve::ServeJob job;
  job.Register(program);
  program.AddPrecision(/*trains=*/false);
  program.AddNumThreads(linnet::Program::kAllCores);
  program.UseOwnConventions();
  return program.Run(argc, argv, 1, linnet::Program::kUnlimited,
                     [&](const auto& models) { job.Run(program, models); });
}
