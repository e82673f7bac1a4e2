# Reads utt2label, then lines of "key [ unit vector ]". Every pair is a trial, scored by its cosine.
NR == FNR { speaker_of[$1] = $2; next }
{
  dim = NF - 3
  speakers[FNR] = speaker_of[$1]
  for (i = 0; i < dim; ++i) values[FNR * dim + i] = own[i] = $(i + 3) + 0
  for (other = 1; other < FNR; ++other) {
    cosine = 0
    for (i = 0; i < dim; ++i) cosine += own[i] * values[other * dim + i]
    step = int(1000 * (cosine + 1))
    if (speakers[other] == speakers[FNR]) { ++same[step]; ++all_same }
    else { ++different[step]; ++all_different }
  }
}
END {
  accepted = all_different
  for (step = 0; rejected / all_same < accepted / all_different; ++step) {
    rejected += same[step]
    accepted -= different[step]
  }
  printf "%%EER %.2f [ %d pairs of one speaker, %d of two; threshold %.3f ]\n",
    50 * (rejected / all_same + accepted / all_different), all_same, all_different, step / 1000 - 1
}
