# Bash completion for each of Linnet's programs. Options and their values come from its --help.
# shellcheck shell=bash

_linnet() {
  local typed=${COMP_LINE:0:COMP_POINT} word=$2 help values
  typed=${typed##*[[:space:]]}
  COMPREPLY=()
  case $typed in
    --*=*)
      help=$("$1" --help 2>&1 | grep -e "^  ${typed%%=*} ")
      values=$(sed -nE 's/.*\(bool, .*/true false/p; s/.*: ([a-z0-9|]+) \(string, .*/\1/p' <<<"$help")
      mapfile -t COMPREPLY < <(compgen -W "${values//|/ }" -- "${typed#*=}")
      ;;
    -*)
      help=$("$1" --help 2>&1 | sed -nE 's/^  (--[a-z0-9-]+) .*/\1=/p')
      mapfile -t COMPREPLY < <(compgen -W "$help" -- "$word")
      compopt -o nospace 2>/dev/null
      ;;
  esac
  # With no reply, bash completes file names, after "ark:" and "--config=" too.
  return 0
}

# It is installed once under each program's name.
complete -o default -F _linnet "${BASH_SOURCE[0]##*/}"
