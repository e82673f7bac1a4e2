/* Waits for a wake word, and then takes a command, from raw 16-bit samples at 16 kHz:
 *
 *   arecord -q -f S16_LE -r 16000 -t raw | assistant openwakeword parakeet-ctc-0.6b home.gram
 */
#include <linnet/api/c-api.h>
#include <stdio.h>

static int fail(void) {
  fprintf(stderr, "%s\n", linnet_last_error());
  return 1;
}

static void act(linnet_session* session) {
  const linnet_result* result;
  while ((result = linnet_session_next_result(session)) != NULL) {
    if (result->is_wake_word) {
      puts("Listening.");
    } else if (result->word_count == 0) {
      puts("That was no command.");
    } else {
      printf("%s:", result->rule);
      for (int index = 0; index < result->tag_count; ++index)
        printf(" %s=%s", result->tags[index].name, result->tags[index].value);
      putchar('\n');
    }
    fflush(stdout);
  }
}

int main(int argc, char** argv) {
  if (argc < 4) {
    fputs("Usage: assistant WAKE-MODEL RECOGNISER GRAMMAR [WAKE-WORD]\n", stderr);
    return 1;
  }
  linnet_options* options = linnet_options_new();
  linnet_options_set(options, "wake-model", argv[1]);
  linnet_options_set(options, "grammar", argv[3]);
  if (argc > 4) linnet_options_set(options, "wake-word", argv[4]);
  linnet_recognizer* recognizer = linnet_recognizer_load(argv[2], options);
  linnet_options_free(options);
  if (recognizer == NULL) return fail();
  linnet_session* session = linnet_session_new(recognizer);
  if (session == NULL) return fail();

  int16_t samples[512];
  size_t count;
  while ((count = fread(samples, sizeof(samples[0]), 512, stdin)) > 0) {
    if (linnet_session_accept_int16(session, samples, (int)count, 16000) != 0) return fail();
    act(session);
  }
  if (linnet_session_finish(session) != 0) return fail();
  act(session);
  linnet_session_free(session);
  linnet_recognizer_free(recognizer);
  return 0;
}
