# Completion of stint for fish. Commands and flags come from `stint --help`, and steps from the workflow file.

# Prints the command that has been typed, and fails if there is none yet.
function __stint_command
    argparse --ignore-unknown f/file= C/directory= state-dir= config= -- (commandline -opc)[2..] 2>/dev/null
    or set argv (commandline -opc)[2..-2]
    set -l words (string match -v -- '-*' $argv)
    set -q words[1]; and echo $words[1]
end

function __stint_steps
    set -l file stint.toml
    set -l folder .
    set -l words (commandline -opc | string replace -r '^~' $HOME | string split -m1 =)
    for i in (seq 2 (count $words))
        switch $words[(math $i - 1)]
            case -f --file
                if test "$(__stint_command)" != logs; or string match -q -- '*.toml' $words[$i]
                    set file $words[$i]
                end
            case -C --directory
                set folder $words[$i]
        end
    end
    string match -q -- '/*' $file; or set file $folder/$file
    test -f $file; and string replace -rf '^\s*\[\s*steps\.["\']?(\w+).*' '$1' <$file
end

# Declares the options and arguments in the help text on standard input, for use when the condition holds.
function __stint_declare --argument-names condition
    while read -l row
        if string match -qr '^  (-(?<short>\w),)?--(?<long>\S+)( (?<value>\S+))?  +(?<text>.*)' -- $row
            set -l rule -l $long -d $text -n $condition
            test -n "$short"; and set -a rule -s $short
            switch "$long:$value"
                case 'version:'
                    set -a rule -n 'not __stint_command'
                case '*:'
                case 'executor:*'
                    set -a rule -xa 'slurm local auto'
                case 'format:*'
                    set -a rule -xa 'dot mermaid'
                case '*:FILE'
                    set -a rule -rF
                case '*:DIR'
                    set -a rule -xa '(__fish_complete_directories)'
                case '*:TASK'
                    set -a rule -xa '(__stint_steps)'
                case '*'
                    set -a rule -x
            end
            complete -c stint $rule
        else if string match -qr '^  arguments (?<value>\S+)' -- $row
            switch $value
                case '*TASK*'
                    complete -c stint -n $condition -a '(__stint_steps)'
                case NAME
                    complete -c stint -n $condition -a 'jobs cpus mem gpus (__stint_steps)'
                case '*'
                    complete -c stint -n $condition -F
            end
        else if string match -qr '^  (?<name>[a-z]+) +(?<text>.*)' -- $row
            complete -c stint -n 'not __stint_command' -a $name -d $text
            stint $name --help | __stint_declare "contains -- $name (__stint_command)"
        end
    end
end

complete -c stint -f
command -q stint; and stint --help | __stint_declare true
complete -c stint -n 'contains -- logs (__stint_command)' -s f -ra '(__stint_steps)' -d 'Follow the output'
