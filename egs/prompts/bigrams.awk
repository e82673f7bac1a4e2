# Turns lines of "key words" into a bigram model in ARPA's format, with Witten-Bell smoothing.
function log10(x) { return log(x) / log(10) }
{
  $1 = "<s>"
  $(NF + 1) = "</s>"
  for (i = 2; i <= NF; ++i) {
    if (!count[$i]++) ++words
    if (!pair_count[$(i - 1) " " $i]++) { ++pairs; ++kinds_after[$(i - 1)] }
    ++count_after[$(i - 1)]
    ++total
  }
}
function back_off(word) {
  return word in kinds_after ? kinds_after[word] / (kinds_after[word] + count_after[word]) : 1
}
END {
  printf "\\data\\\nngram 1=%d\nngram 2=%d\n\n\\1-grams:\n", words + 1, pairs
  print -99, "<s>", log10(back_off("<s>"))
  for (word in count) print log10(count[word] / total), word, log10(back_off(word))
  print "\n\\2-grams:"
  for (pair in pair_count) {
    split(pair, two)
    share = back_off(two[1])
    print log10((1 - share) * pair_count[pair] / count_after[two[1]] + share * count[two[2]] / total), pair
  }
  print "\n\\end\\"
}
