#!/usr/bin/env bash
# Prints one WAV file from several, as a recorder would: its header leaves the length open.
# All must be 16-bit, one channel, at 8 kHz, with headers of 44 bytes. A number is that many
# bytes of silence.
set -euo pipefail
printf 'RIFF\0\0\0\0WAVEfmt \x10\0\0\0\1\0\1\0\x40\x1f\0\0\x80\x3e\0\0\2\0\x10\0data\0\0\0\0'
for part in "$@"; do
  if [[ $part == *.wav ]]; then tail -c +45 "$part"; else head -c "$part" /dev/zero; fi
done
