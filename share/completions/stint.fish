# Completion of stint for fish. The program says what to offer.

function __stint_complete
    set -l words (commandline -opc | string replace -r '^~' $HOME)
    set -l current (commandline -ct)
    set -l answer ($words[1] __complete $words[2..] "$current" 2>/dev/null)
    set -l flag (string match -r -- '^--[^=]*=' "$current")
    set -l value (string replace -r -- '^--[^=]*=' '' "$current")
    switch "$answer[1]"
        case files
            __fish_complete_path "$value"
        case folders
            __fish_complete_directories "$value"
        case '*'
            string join -- \n $answer[2..]
    end | while read -l candidate
        printf '%s\n' "$flag$candidate"
    end
end

complete -c stint -f -a '(__stint_complete)'
