# From lines of "recording start end speech", prints a Kaldi segments file, and writes DATA/rttm.
# The numbers of examples are fixed, so that training takes as long with any amount of speech.
function add(recording, start, end) { printf "%s-%d %s %.2f %.2f\n", recording, ++count, recording, start, end }
function max(a, b) { return a > b ? a : b }
function min(a, b) { return a < b ? a : b }
# Spread evenly between 0 and 1, and the same with every awk.
function next_share() { return (++draws * 0.6180339887) % 1 }

$1 ~ /^word/ && !($1 in first) { words[++said] = $1; first[$1] = last[$1] = 0 }
$1 ~ /^word/ && $3 - $2 > last[$1] - first[$1] { first[$1] = $2; last[$1] = $3 }
$1 ~ /^speech/ {
  for (start = $2; start + 0.5 < $3; start += 5) {
    piece[++pieces] = $1; from[pieces] = start; to[pieces] = min(start + 5, $3)
  }
}

END {
  if (!said || !pieces) { print "Found no speech in " (said ? "SPEECH" : "RECORDINGS") >"/dev/stderr"; exit 1 }
  # A frame of the embedding is timed at the middle of the 0.8 s that it hears. So these frames come
  # when the word has just ended, and those that have heard only its start are counter-examples.
  for (i = 1; i <= said; ++i)
    printf "SPEAKER %s 1 %.2f 0.35 <NA> <NA> %s\n", words[i], max(last[words[i]] - 0.45, 0), ENVIRON["WORD"] >(ENVIRON["DATA"] "/rttm")
  for (i = 0; i < 1200; ++i) {
    name = words[i % said + 1]
    add(name, max(first[name] - 0.3 * next_share() - 0.1, 0), last[name] + 0.3)
    if (i % 4) continue
    name = words[i / 4 % said + 1]; part = name; sub(/word/, "part", part)
    length_kept = (last[name] - first[name]) * (0.3 + 0.25 * next_share())
    if (int(i / 4 / said) % 2) add(part, first[name], first[name] + length_kept)
    else add(part, last[name] - length_kept, last[name] + 0.1)
  }
  # Running speech, and bits as short as a word, so that being alone is no sign of the word.
  for (i = 1; i <= pieces; i += max(pieces / 1500, 1)) add(piece[int(i)], from[int(i)], to[int(i)])
  for (i = 0; i < 1500; ++i) {
    k = int(i * pieces / 1500) + 1
    start = from[k] + next_share() * max(to[k] - from[k] - 1, 0)
    add(piece[k], start, min(start + 0.5 + 0.6 * (i % 7) / 6, to[k]))
  }
}
