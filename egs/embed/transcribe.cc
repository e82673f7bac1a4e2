// Prints what a model hears in each audio file.
#include <linnet/linnet.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "Usage: transcribe MODEL AUDIO...\n";
    return 1;
  }
  try {
    const auto network = linnet::Network::Load(argv[1]);
    for (int index = 2; index < argc; ++index) std::cout << network.Transcribe(argv[index]) << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
