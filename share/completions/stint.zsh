#compdef stint
# Completion of stint for zsh. Commands and flags come from `stint --help`, and steps from the workflow file.

_stint_steps() {
  local file=stint.toml folder=. i
  local -a steps
  for ((i = 2; i < $#typed; i++)); do
    case $typed[i] in
      -f | --file) [[ $command == logs && $typed[i+1] != *.toml ]] || file=${(Q)typed[i+1]} ;;
      -C | --directory) folder=${(Q)typed[i+1]} ;;
      --file=*) file=${(Q)typed[i]#*=} ;;
      --directory=*) folder=${(Q)typed[i]#*=} ;;
    esac
  done
  file=${file/#\~/$HOME}
  [[ $file == /* ]] || file=${folder/#\~/$HOME}/$file
  steps=(${(f)"$(sed -nE 's/^\s*\[\s*steps\.["'\'']?(\w+).*/\1/p' $file 2>/dev/null)"})
  _describe step steps
}

# Adds a specification to `specs` for each option and argument in the help text.
_stint_read_help() {
  local row flag value text
  local -a match mbegin mend
  for row in ${(f)1}; do
    if [[ $row =~ '^  (-[^ ]+)( ([^ ]+))?  +(.*)' ]]; then
      text=${${match[4]//\[/\\[}//\]/\\]}
      case $match[1]:$match[3] in
        *:) value= ;;
        --executor:*) value=':executor:(slurm local auto)' ;;
        --format:*) value=':format:(dot mermaid)' ;;
        *:FILE) value=':file:_files' ;;
        *:DIR) value=':folder:_files -/' ;;
        *:TASK) value=':task:_stint_steps' ;;
        *) value=":$match[3]: " ;;
      esac
      for flag in ${(s:,:)match[1]}; do
        case $command:$flag in
          ?*:--version) ;;
          logs:-f) specs+='-f[Follow the output]' ;;
          *:--*) specs+="*$flag${value:+=}[$text]$value" ;;
          *) specs+="*${flag}[$text]$value" ;;
        esac
      done
    elif [[ $row =~ '^  arguments ([^ ]+)' ]]; then
      case $match[1] in
        *TASK*) specs+='*:task:_stint_steps' ;;
        NAME) specs+=('2: : _alternative "limits:limit:(jobs cpus mem gpus)" steps:step:_stint_steps' '3:limit: ') ;;
        *) specs+='*:file:_files' ;;
      esac
    fi
  done
}

_stint() {
  local program=${${(Q)words[1]}/#\~/$HOME} command help i
  local -a typed=("$words[@]") specs commands
  help=$($program --help 2>/dev/null) || return
  commands=(${(f)"$(sed -nE 's/^  ([a-z]+) +/\1:/p' <<<$help)"})
  for ((i = 2; i < CURRENT; i++)); do
    case $words[i] in
      -f | --file | -C | --directory | --state-dir | --config) ((i++)) ;;
      -*) ;;
      *) command=$words[i] && break ;;
    esac
  done
  _stint_read_help $help
  [[ -z $command ]] || _stint_read_help "$($program $command --help 2>/dev/null)"
  _arguments -S ${(u)specs} '1:command:{_describe command commands}'
}

_stint "$@"
