#compdef stint
# Completion of stint for zsh. The program says what to offer.

local -a typed answer
typed=("${(@Q)words[1,CURRENT-1]}")
typed=("${(@)typed/#\~/$HOME}")
answer=("${(@f)$($typed[1] __complete "${(@)typed[2,-1]}" "$PREFIX" 2>/dev/null)}")

compset -P 1 '--*='
case $answer[1] in
  files) _files ;;
  folders) _files -/ ;;
  *)
    answer=("${(@)${(@)${(@)answer[2,-1]//:/\\:}%$'\t'}/$'\t'/:}")
    _describe stint answer
    ;;
esac
