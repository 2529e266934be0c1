# shellcheck shell=bash
# Completion of stint for bash. The program says what to offer.

_stint() {
  local line=${COMP_LINE:0:COMP_POINT} words answer
  # COMP_WORDS is split at `=` too. Without -r, an escaped space stays in its word.
  # shellcheck disable=SC2162
  read -a words <<<"$line"
  [[ $line != *[^\\]' ' ]] || words+=('')
  words=("${words[@]/#\~/$HOME}")
  mapfile -t answer < <("${words[0]}" __complete "${words[@]:1}" 2>/dev/null)

  case ${answer[0]-} in
    files | folders)
      compopt -o filenames 2>/dev/null
      mapfile -t COMPREPLY < <(if [[ ${answer[0]} == files ]]; then compgen -f -- "$2"; else compgen -d -- "$2"; fi)
      ;;
    *)
      answer=("${answer[@]:1}")
      COMPREPLY=("${answer[@]%%$'\t'*}")
      ;;
  esac
}

complete -F _stint stint
