#!/usr/bin/env bash
# As leave-one-out.sh, but trains only a small classifier, on Google's frozen speech embedding.
#
#   from-published.sh SPEECH-EMBEDDING [NNET-TRAIN-OPTION...]
#
# It needs sox, and the data that run.sh prepares. SPEAKERS may name those to leave out in turn.
set -euo pipefail
export LC_ALL=C
embedding=$(realpath -e "${1:?Usage: from-published.sh SPEECH-EMBEDDING [OPTION...]}")
shift
cd "$(dirname "$0")"
PATH=$PWD/../../build/bin:$PATH
exp=exp/published
mkdir -p $exp/audio

# Each recording gets one loudness, and silence around it: the embedding hears 0.76 s at a time.
cat data/{train,test}/wav.scp | while read -r key path; do
  sox -R -V1 "$path" "$exp/audio/$key.wav" highpass 40 norm -6 pad 0.5 0.5
  echo "$key $exp/audio/$key.wav"
done >$exp/wav.scp

# Without its last two components it gives twice the frames, twice as wide. It has never heard digital
# silence, which dither avoids.
nnet-copy --print-args=false --binary=false --remove-last-components=2 "$embedding" - |
  sed 's/<Frontend>/& <Dither> 1/' >$exp/lower.nnet
frozen=$(nnet-info --print-args=false $exp/lower.nnet | awk '$1 == "num-components" { print $2 }')
nnet-initialize --print-args=false conf/head.proto - |
  nnet-concat --print-args=false $exp/lower.nnet - $exp/start.nnet

references=() hypotheses=()
for speaker in ${SPEAKERS:-$(cut -d_ -f2 data/test/text | sort -u)}; do
  work=$exp/without-$speaker
  mkdir -p "$work/train"
  grep -v "^._${speaker}_" $exp/wav.scp >"$work/train/wav.scp"
  grep -hv "^._${speaker}_" data/{train,test}/text >"$work/train/utt2label"
  nnet-train --config=conf/head.conf --freeze="1-$frozen" "$@" $exp/start.nnet "$work/train" "$work" 2>"$work/log" ||
    { cat "$work/log" >&2 && exit 1; }
  grep -h "^._${speaker}_" data/{train,test}/text >"$work/test.ref"
  grep "^._${speaker}_" $exp/wav.scp | nnet-transcribe "$work/final.nnet" scp:- >"$work/test.hyp"
  echo "$speaker $(nnet-score "$work/test.ref" "$work/test.hyp")"
  references+=("$work/test.ref") hypotheses+=("$work/test.hyp")
done
echo "all $(nnet-score <(cat "${references[@]}") <(cat "${hypotheses[@]}"))"
