#!/usr/bin/env bash
# Trains classifiers of each frame's phone with Kaldi's trainers, and prints their test accuracy.
#
#   run-frames.sh [dnn] [cnn] [lstm]
set -euo pipefail
cd "$(dirname "$0")"
PATH=$PWD/../../build/bin:$PATH
(($#)) || set -- dnn cnn lstm
work=exp/frames

[[ -d data/train ]] || ./prepare-data.sh
mkdir -p $work
for part in train test; do
  wav-to-feats --type=fbank --num-mel-bins=40 --dither=0 scp:data/$part/wav.scp \
    ark:$work/$part.ark 2>$work/$part.log
done

# Kaldi's CMVN statistics, from every tenth sentence: sums and the count, then sums of squares.
awk 'NR % 10 == 0' data/train/wav.scp |
  wav-to-feats --type=fbank --num-mel-bins=40 --dither=0 scp:- ark,t:- 2>$work/cmvn.log |
  awk 'NF >= 40 { ++count; for (i = 1; i <= 40; ++i) { sum[i] += $i; squares[i] += $i * $i } }
    END {
      printf "["
      for (i = 1; i <= 40; ++i) printf " %f", sum[i]
      print "", count
      for (i = 1; i <= 40; ++i) printf " %f", squares[i]
      print " 0 ]"
    }' | cmvn-to-nnet - $work/cmvn.nnet 2>>$work/cmvn.log

for name in "$@"; do
  case $name in
    dnn | cnn) trainer=nnet-train-frmshuff offsets=-5:5 rate=0.0005 options=(--minibatch-size=256) ;;
    # It hears 50 ms ahead, as the others do.
    lstm) trainer=nnet-train-multistream offsets=5 rate=0.0004 options=(--momentum=0.9 --num-streams=8) ;;
    *) echo "run-frames.sh: found '$name', expected dnn, cnn or lstm" >&2 && exit 1 ;;
  esac
  model=$work/$name.nnet
  transform=$work/$name.transform
  options+=(--use-gpu=optional "--feature-transform=$transform")
  SECONDS=0
  if ! (
    echo "<Splice> <InputDim> 40 <OutputDim> $((40 * (${offsets#*:} - ${offsets%:*} + 1)))" \
      "<BuildVector> $offsets </BuildVector>" | nnet-initialize - - |
      nnet-concat $work/cmvn.nnet - "$transform" || exit
    nnet-initialize "conf/$name.proto" "$model" || exit
    for share in 1 1 1 1 0.5 0.25 0.125 0.0625; do
      $trainer "${options[@]}" --learn-rate="$(awk "BEGIN { print $rate * $share }")" \
        ark:$work/train.ark ark:data/train/frame-targets "$model" "$model" || exit
    done
    $trainer "${options[@]}" --cross-validate ark:$work/test.ark ark:data/test/frame-targets "$model"
  ) 2>"$work/$name.log"; then
    tail "$work/$name.log" >&2
    exit 1
  fi
  echo "$name: $(grep -o 'FRAME_ACCURACY.*%' "$work/$name.log" | tail -n 1), $SECONDS s"
done
