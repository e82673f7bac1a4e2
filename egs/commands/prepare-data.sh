#!/usr/bin/env bash
# Speaks half of sentences.txt into data/tuning or data/test. The two share no sentence and no voice.
# Given a copy of AN4, it also lists a part of that in data/an4-tuning or data/an4-test.
#
#   prepare-data.sh tuning|test [AN4-DIR]
#
# Each folder's file `expected` has a key, and then what a command should give. Other sentences have
# only the key.
set -euo pipefail
export LC_ALL=C

for program in flite piper hf; do
  command -v $program >/dev/null && continue
  echo "Found no $program. It needs: apt install flite; pip install piper-tts huggingface_hub" >&2
  exit 1
done

# speak_with_piper VOICE FOLDER: each line of the input becomes a file that is named for its words.
speak_with_piper() {
  local model=en/en_US/$1/medium/en_US-$1-medium.onnx
  hf download --quiet --local-dir data/voices rhasspy/piper-voices "$model" "$model.json" >/dev/null
  sed 's/$/./' | piper -m "data/voices/$model" -d "$2" --output-dir-naming text --noise-scale 0 \
    --noise-w 0 2>data/piper.log
}

# speak_set NAME PARITY VOICE...: those that flite does not list are Piper's.
speak_set() {
  local folder=$PWD/data/$1 parity=$2 number text meaning voice file
  rm -rf "$folder"
  mkdir -p "$folder"
  awk -F' *[|] *' -v parity="$parity" 'NR % 2 == parity { print NR "|" $1 "|" $2 }' sentences.txt \
    >"$folder/sentences"
  for voice in "${@:3}"; do
    [[ $(flite -lv) == *" $voice "* ]] ||
      cut -d'|' -f2 "$folder/sentences" | speak_with_piper "$voice" "$folder"
    while IFS='|' read -r number text meaning; do
      file=$folder/$voice-$number.wav
      if [[ -e $folder/$text.wav ]]; then
        mv "$folder/$text.wav" "$file"
      else
        flite -voice "$voice" -t "$text" -o "$file"
      fi
      echo "$voice-$number $file" >>"$folder/wav.scp"
      echo "$voice-$number $meaning" >>"$folder/expected"
    done <"$folder/sentences"
  done
}

# list_an4 NAME SOURCE: a transcript is a command if it has only the words of dates and numbers.
list_an4() {
  local folder=data/$1 source=$2
  mkdir -p "$folder"
  cp "$source/wav.scp" "$folder"
  tr '[:upper:]' '[:lower:]' <"$source/text" | awk '
    { is_command = 1
      for (i = 2; i <= NF; ++i)
        if ($i ~ /^(.|apostrophe|erase|go|half|help|no|repeat|rubout|start|stop|yes)$/) is_command = 0
      print is_command ? $0 : $1 }' >"$folder/expected"
}

case ${1:?Usage: prepare-data.sh tuning|test [AN4-DIR]} in
  tuning) speak_set tuning 1 ljspeech kal16 awb; an4_part=held-out ;;
  test) speak_set test 0 john kristin rms slt; an4_part='test' ;;
  *) echo "Found $1, expected tuning or test." >&2 && exit 1 ;;
esac
if (($# > 1)); then
  mkdir -p data/an4
  (cd data/an4 && ../../../an4/prepare-data.sh "$2")
  list_an4 "an4-$1" "data/an4/data/$an4_part"
fi
