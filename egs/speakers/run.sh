#!/usr/bin/env bash
# Trains speaker embeddings on the digits 0 to 4, and scores them on 5 to 9.
#
#   run.sh [FSDD-FOLDER-OR-ARCHIVE] [NNET-TRAIN-OPTION...]
set -euo pipefail
export LC_ALL=C
corpus=''
if [[ ${1:---} != --* ]]; then
  corpus=$(realpath -e "$1")
  shift
fi
cd "$(dirname "$0")"
PATH=$PWD/../../build/bin:$PATH

if [[ -n $corpus || ! -f data/test/utt2label ]]; then
  mkdir -p data/{digits,train,test}
  (cd data/digits && ../../../digits/prepare-data.sh "$corpus")
  sort data/digits/data/{train,test}/wav.scp | awk '{
    split($1, digit_speaker_take, "_")
    folder = digit_speaker_take[1] < 5 ? "data/train" : "data/test"
    print >(folder "/wav.scp")
    print $1, digit_speaker_take[2] >(folder "/utt2label")
  }'
fi
nnet-train --config=conf/train.conf "$@" conf/nnet.proto data/train exp
nnet-copy --remove-last-components=1 exp/final.nnet exp/embedding.nnet
wav-to-feats --model=exp/embedding.nnet scp:data/test/wav.scp ark:- |
  nnet-forward --per-utterance exp/embedding.nnet ark:- ark,t:exp/embeddings.txt
awk -f equal-error-rate.awk data/test/utt2label exp/embeddings.txt
