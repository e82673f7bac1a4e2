#!/usr/bin/env bash
# As leave-one-out.sh, but trains only a small classifier, on the lower layers of wav2vec2.
#
#   from-published.sh WAV2VEC2-MODEL [NNET-TRAIN-OPTION...]
#
# It needs the data that run.sh prepares.
set -euo pipefail
published=$(realpath -e "${1:?Usage: from-published.sh WAV2VEC2-MODEL [OPTION...]}")
shift
cd "$(dirname "$0")"
PATH=$PWD/../../build/bin:$PATH
exp=exp/published
mkdir -p $exp

# All six runs share these outputs. The last four layers have specialised in spelling.
if [[ ! -f $exp/feats.scp ]]; then
  nnet-copy --remove-last-components=50 "$published" $exp/lower.nnet
  cat data/{train,test}/wav.scp | wav-to-feats --model=$exp/lower.nnet scp:- ark:- |
    nnet-forward --num-threads=0 $exp/lower.nnet ark:- "ark,scp:$exp/feats.ark,$exp/feats.scp"
fi

speakers=$(cut -d_ -f2 data/test/text | sort -u)
for speaker in $speakers; do
  work=$exp/without-$speaker
  mkdir -p "$work/train"
  grep -v "^._${speaker}_" $exp/feats.scp >"$work/train/feats.scp"
  grep -hv "^._${speaker}_" data/{train,test}/text >"$work/train/utt2label"
  nnet-train --config=conf/head.conf "$@" conf/head.proto "$work/train" "$work" 2>"$work/log" ||
    { cat "$work/log" >&2 && exit 1; }
  nnet-concat --print-args=false $exp/lower.nnet "$work/final.nnet" "$work/whole.nnet" 2>>"$work/log"
  grep -h "^._${speaker}_" data/{train,test}/text >"$work/test.ref"
  grep -h "^._${speaker}_" data/{train,test}/wav.scp | nnet-transcribe "$work/whole.nnet" scp:- >"$work/test.hyp"
  rm "$work/whole.nnet"
  echo "$speaker $(nnet-score "$work/test.ref" "$work/test.hyp")"
done
echo "all $(nnet-score <(cat $exp/without-*/test.ref) <(cat $exp/without-*/test.hyp))"
