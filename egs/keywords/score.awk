# Reads lines of "keyword start-ms end-ms", then nnet-transcribe's "key keyword seconds score".
# The first right detection from a keyword's start to 0.4 s after its end is a hit. Any other
# detection is a false alarm.
NR == FNR { keyword[NR] = $1; start[NR] = $2 / 1000; end[NR] = $3 / 1000 + 0.4; spoken = NR; next }
{
  # A time is that of a frame's start, so it can come a little before the sound.
  for (i = 1; i <= spoken; ++i) {
    if (!hit[i] && $2 == keyword[i] && $3 >= start[i] - 0.1 && $3 <= end[i]) { hit[i] = ++hits; next }
  }
  ++alarms
}
END {
  printf "%d of %d missed, %d false alarms in %.1f minutes (%.1f an hour)\n",
    spoken - hits, spoken, alarms, seconds / 60, alarms * 3600 / seconds
}
