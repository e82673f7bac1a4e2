#!/usr/bin/env bash
# Lists the Free Spoken Digit Dataset in data/train and data/test. Takes 0 to 4 are for testing.
# The argument is a folder or an archive (tar or zip) of it; without one, it is downloaded.
set -euo pipefail
export LC_ALL=C
url=https://github.com/Jakobovski/free-spoken-digit-dataset/archive/26eb9aaf76e81b692f806f9140c2d2777410d7a1.tar.gz
words=(zero one two three four five six seven eight nine)
corpus=${1:-}

mkdir -p data
if [[ -z $corpus ]]; then
  corpus=$PWD/data/fsdd.tar.gz
  echo "Downloading $url"
  if ! { curl -fsSL -o "$corpus" "$url" || wget -qO "$corpus" "$url"; }; then
    echo "The download failed. Fetch the data set yourself, and name its folder or archive." >&2
    exit 1
  fi
fi
if [[ -f $corpus ]]; then
  mkdir -p data/audio
  cmake -E chdir data/audio cmake -E tar xf "$corpus"
  corpus=$PWD/data/audio
fi

work=$(mktemp -d data/new.XXXXXX)
trap 'rm -rf "$work"' EXIT
mkdir "$work"/{train,test}
find "$corpus/" -name '[0-9]_*_*.wav' | sort | while read -r path; do
  key=${path##*/} && key=${key%.wav}
  [[ $key == *_[0-4] ]] && part="test" || part="train"
  echo "$key ${words[${key:0:1}]}" >>"$work/$part/text"
  echo "$key $path" >>"$work/$part/wav.scp"
done
if [[ ! -f $work/train/text || ! -f $work/test/text ]]; then
  echo "$corpus: expected recordings named DIGIT_SPEAKER_TAKE.wav, with takes below and from 5" >&2
  exit 1
fi
cp -r "$work"/{test,train} data
