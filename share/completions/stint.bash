# shellcheck shell=bash
# Completion of stint for bash. Commands and flags come from `stint --help`, and steps from the workflow file.

_stint_offer() { mapfile -t COMPREPLY < <(compgen "$@" -- "$current"); }

_stint_offer_paths() {
  compopt -o filenames 2>/dev/null
  _stint_offer "$1"
}

_stint_offer_steps() {
  [[ $file == /* ]] || file=$folder/$file
  _stint_offer -W "$(sed -nE 's/^\s*\[\s*steps\.["'\'']?(\w+).*/\1/p' "$file" 2>/dev/null)"
}

# Prints what the option's value stands for, such as FILE, or nothing for a switch.
_stint_placeholder() {
  awk -v flag="$1" '/^  -/ && index("," $1 ",", "," flag ",") && /^  [^ ]+ [^ ]/ { print $2; exit }' <<<"$help"
}

_stint() {
  local program=${1/#\~/$HOME} current=$2 command='' file=stint.toml folder=. flag='' help word i
  help=$("$program" --help 2>/dev/null) || return
  for ((i = 1; i < COMP_CWORD; i++)); do
    word=${COMP_WORDS[i]/#\~/$HOME}
    if [[ $word == = ]]; then
      # bash splits at `=`, which follows either a flag or the KEY of a --set.
      flag=${flag:-=}
    elif [[ -n $flag ]]; then
      case $flag in
        -f | --file) [[ $command == logs && $word != *.toml ]] || file=$word ;;
        -C | --directory) folder=$word ;;
      esac
      flag=
    elif [[ $word == -* ]]; then
      [[ -z $(_stint_placeholder "$word") ]] || flag=$word
    elif [[ -z $command ]]; then
      command=$word
      help=$("$program" "$command" --help 2>/dev/null)$'\n'$help
    fi
  done

  COMPREPLY=()
  if [[ $command == logs && $flag == -f ]]; then
    _stint_offer_steps
  elif [[ -n $flag ]]; then
    case $flag:$(_stint_placeholder "$flag") in
      --executor:*) _stint_offer -W 'slurm local auto' ;;
      --format:*) _stint_offer -W 'dot mermaid' ;;
      *:FILE) _stint_offer_paths -f ;;
      *:DIR) _stint_offer_paths -d ;;
      *:TASK) _stint_offer_steps ;;
    esac
  elif [[ $current == -* ]]; then
    _stint_offer -W "$(awk -v command="$command" \
      '/^  -/ && !(command && $1 == "--version") { sub(/.*,/, "", $1); print $1 }' <<<"$help")"
  elif [[ -z $command ]]; then
    _stint_offer -W "$(awk '/^  [a-z]/ { print $1 }' <<<"$help")"
  else
    case $(awk '$1 == "arguments" { print $2 }' <<<"$help") in
      *TASK*) _stint_offer_steps ;;
      NAME)
        _stint_offer_steps
        _stint_offer -W "jobs cpus mem gpus ${COMPREPLY[*]}"
        ;;
      ?*) _stint_offer_paths -f ;;
    esac
  fi
}

complete -F _stint stint
