#!/usr/bin/env bash
# For each speaker, trains on the other five and tests on all of that one's recordings.
# It needs the data that run.sh prepares. Options go to nnet-train.
set -euo pipefail
cd "$(dirname "$0")"
PATH=$PWD/../../build/bin:$PATH

speakers=$(cut -d_ -f2 data/test/text | sort -u)
for speaker in $speakers; do
  work=exp/without-$speaker
  mkdir -p "$work"/{train,test}
  for file in text wav.scp; do
    grep -hv "^._${speaker}_" data/{train,test}/$file >"$work/train/$file"
    grep -h "^._${speaker}_" data/{train,test}/$file >"$work/test/$file"
  done
  nnet-train --config=conf/train.conf "$@" conf/nnet.proto "$work/train" "$work" 2>"$work/log" ||
    { cat "$work/log" >&2 && exit 1; }
  nnet-transcribe "$work/final.nnet" "scp:$work/test/wav.scp" >"$work/test.hyp"
  echo "$speaker $(nnet-score "$work/test/text" "$work/test.hyp")"
done
echo "all $(nnet-score <(cat exp/without-*/test/text) <(cat exp/without-*/test.hyp))"
