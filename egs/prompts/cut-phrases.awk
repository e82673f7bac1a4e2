# Cuts recordings between the words of a CTM, and writes segments and text into `folder`.
# The longer a phrase has become, the shorter the pause that ends it.
function end_phrase(end) {
  key = sprintf("%s-%03d", recording, ++phrases)
  print key, recording, start, end >(folder "/segments")
  print key words >(folder "/text")
  start = end
  words = ""
}
$1 != recording {
  if (NR > 1) end_phrase(-1)
  recording = $1
  start = phrases = 0
}
words != "" {
  seconds = last_end - start
  if (seconds > 0.7 && seconds * ($3 - last_end) > 0.15) end_phrase((last_end + $3) / 2)
}
{ words = words " " $5; last_end = $3 + $4 }
END { end_phrase(-1) }
