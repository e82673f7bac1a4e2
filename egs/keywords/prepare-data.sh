#!/usr/bin/env bash
# Joins spoken digits with telephone prompts that have no digit in them: into short recordings in
# data/train, and one long one, data/test.wav. data/test.times says where its digits are.
set -euo pipefail
export LC_ALL=C

mkdir -p data/{digits,prompts,train}
(cd data/digits && ../../../digits/prepare-data.sh "${1:-}")
[[ -d data/prompts/data/train ]] || (cd data/prompts && ../../../prompts/prepare-data.sh)

# Prints "word path", with - as the word of a prompt, in an order that is mixed but always the same.
parts() {
  local part=$1 half=$2
  {
    paste "data/digits/data/$part"/{text,wav.scp} | sed -E 's/^\S+ (\S+)\t\S+/\1/'
    paste <(cat data/prompts/data/*/text) <(cat data/prompts/data/*/wav.scp) |
      grep -vP '^[^\t]* (zero|one|two|three|four|five|six|seven|eight|nine)\s' |
      sed -E 's/.*\t\S+/-/' | awk -v half="$half" 'NR % 2 == half'
  } | awk 'BEGIN { state = 1 } { state = state * 16807 % 2147483647; print state, $0 }' | sort -n | cut -d' ' -f2-
}

# Recordings have one to five parts. With a fixed number, CTC settles for guessing that many words
# before it has heard them.
count=0 recordings=0 left=0
parts train 0 | while read -r word path; do
  ((left > 0)) || words='' command=./join.sh left=$((++recordings % 5 + 1))
  [[ $word == - ]] || words+=" $word"
  command+=$(printf ' %d %q' $((count * 7 % 11 * 800)) "$path")
  count=$((count + 1))
  ((--left > 0)) || printf '%04d%s\n%04d %s 4000 |\n' $recordings "$words" $recordings "$command"
done | awk '{ print >(NR % 2 ? "data/train/text" : "data/train/wav.scp") }'

arguments=()
bytes=0
while read -r word path; do
  size=$(($(wc -c <"$path") - 44))
  [[ $word == - ]] || echo "$word $((bytes / 16)) $(((bytes + size) / 16))"
  arguments+=("$path" 8000)
  bytes=$((bytes + size + 8000))
done < <(parts test 1) >data/test.times
./join.sh "${arguments[@]}" >data/test.wav
