/* Listens for a wake word in raw 16-bit samples at the model's rate:
 *
 *   arecord -q -f S16_LE -r 16000 -t raw | wake final.nnet alexa
 *
 * Without a word, a voice detector prints its segments, and a recogniser its sentences. */
#include <linnet/api/c-api.h>
#include <stdio.h>

static int fail(void) {
  fprintf(stderr, "%s\n", linnet_last_error());
  return 1;
}

static void print_results(linnet_session* session) {
  const linnet_result* result;
  while ((result = linnet_session_next_result(session)) != NULL) {
    printf("%.2f %s\n", result->words[0].start, result->text);
    fflush(stdout);
  }
}

int main(int argc, char** argv) {
  if (argc < 2) {
    fputs("Usage: wake MODEL [WORD]\n", stderr);
    return 1;
  }
  linnet_options* options = linnet_options_new();
  if (argc > 2) linnet_options_set(options, "keywords", argv[2]);
  linnet_recognizer* recognizer = linnet_recognizer_load(argv[1], options);
  linnet_options_free(options);
  if (recognizer == NULL) return fail();
  linnet_session* session = linnet_session_new(recognizer);
  if (session == NULL) return fail();

  int16_t samples[512];
  size_t count;
  while ((count = fread(samples, sizeof(samples[0]), 512, stdin)) > 0) {
    if (linnet_session_accept_int16(session, samples, (int)count, 0) != 0) return fail();
    print_results(session);
  }
  if (linnet_session_finish(session) != 0) return fail();
  print_results(session);
  linnet_session_free(session);
  linnet_recognizer_free(recognizer);
  return 0;
}
