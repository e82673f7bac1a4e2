#!/usr/bin/env bash
# Trains recognisers of spelled names and numbers, and prints their word errors.
#
#   run.sh CORPUS-DIR [conformer] [streaming] [best] [wav2vec2] [whisper] [OPTION...]
#
# With no name it trains the first three. wav2vec2 fine-tunes the model in PRETRAINED, the output of
# egs/pretrained, and whisper the one that WHISPER names, by default the fetched whisper-tiny.
# Options go to nnet-train. TRAIN=rest TEST=held-out keeps away from the test set, for choosing
# settings.
set -euo pipefail
corpus=$(realpath "${1:?Usage: run.sh CORPUS-DIR [conformer] [streaming] [best] [wav2vec2] [whisper] [OPTION...]}")
pretrained=${PRETRAINED:+$(realpath "$PRETRAINED")}
whisper=${WHISPER:-whisper-tiny}
[[ ! -e $whisper ]] || whisper=$(realpath "$whisper")
shift
cd "$(dirname "$0")"
PATH=$PWD/../../build/bin:$PATH
train=data/${TRAIN:-train} test=data/${TEST:-test}

names=()
while (($#)) && [[ $1 != -* ]]; do
  names+=("$1")
  shift
done
((${#names[@]})) || names=(conformer streaming best)

# Whisper writes capitals and punctuation, which the transcripts lack.
score_whisper() {
  nnet-transcribe --language=en "$1" "scp:$test/wav.scp" |
    nnet-score --case=lower --drop-punctuation=true "$test/text" -
}

./prepare-data.sh "$corpus"
for name in "${names[@]}"; do
  exp=exp/$name${TRAIN:+-$TRAIN}
  if [[ $name == whisper ]]; then
    before=$(score_whisper "$whisper")
    nnet-train --config=conf/whisper.conf "$@" "$whisper" "$train" "$exp"
    after=$(score_whisper "$exp/final.nnet")
    printf 'whisper, %-7s %s\n' before "$before" after "$after"
    continue
  fi
  start=conf/$name.proto
  [[ $name != wav2vec2 ]] || start=${pretrained:?must name the output of egs/pretrained}/wav2vec2.nnet
  nnet-train --config="conf/$name.conf" "$@" "$start" "$train" "$exp"
  score() { nnet-transcribe "$@" "$exp/final.nnet" "scp:$test/wav.scp" | nnet-score "$test/text" -; }
  greedy=$(score)
  listed=$(score --words=data/words)
  modelled=$(score --lm=data/corpus.arpa)
  printf '%s, %-15s %s\n' "$name" greedy "$greedy" "$name" "word list" "$listed" \
    "$name" "language model" "$modelled"
done
