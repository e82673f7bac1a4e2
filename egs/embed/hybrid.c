/* Runs a Kaldi system on raw 16-bit samples at the model's rate, and prints the words with their
 * times at each pause:
 *
 *   arecord -q -f S16_LE -r 16000 -t raw | hybrid model.nnet exp/tri/graph */
#include <linnet/api/c-api.h>
#include <stdio.h>

static int fail(void) {
  fprintf(stderr, "%s\n", linnet_last_error());
  return 1;
}

static void print_words(linnet_session* session) {
  const linnet_result* result;
  while ((result = linnet_session_next_result(session)) != NULL) {
    for (int i = 0; i < result->word_count; ++i)
      printf("%.2f %.2f %s\n", result->words[i].start, result->words[i].end, result->words[i].text);
    fflush(stdout);
  }
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fputs("Usage: hybrid MODEL GRAPH-DIR\n", stderr);
    return 1;
  }
  linnet_options* options = linnet_options_new();
  linnet_options_set(options, "graph", argv[2]);
  linnet_recognizer* recognizer = linnet_recognizer_load(argv[1], options);
  linnet_options_free(options);
  if (recognizer == NULL) return fail();
  linnet_session* session = linnet_session_new(recognizer);
  if (session == NULL) return fail();

  int16_t samples[512];
  size_t count;
  while ((count = fread(samples, sizeof(samples[0]), 512, stdin)) > 0) {
    if (linnet_session_accept_int16(session, samples, (int)count, 0) != 0) return fail();
    print_words(session);
  }
  if (linnet_session_finish(session) != 0) return fail();
  print_words(session);
  linnet_session_free(session);
  linnet_recognizer_free(recognizer);
  return 0;
}
