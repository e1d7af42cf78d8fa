# Completion of gpuwhy for fish. It asks gpuwhy itself.

function __gpuwhy_ask
    set -l words (commandline -opc)
    set -l typed (commandline -ct | string unescape)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -e words[1]
    command -q $program; and $program --complete $words "$typed" 2>/dev/null
end

function __gpuwhy_choices
    set -l answer (__gpuwhy_ask)
    if set -l count (string replace -f 'command ' '' -- "$answer[1]")
        set -l words (commandline -opc | string escape) ""(commandline -ct)
        complete -C (string join ' ' -- $words[(math 0 - $count)..-1])
    else
        set -e answer[1]
        string join \n -- $answer
    end
end

complete -c gpuwhy -f -a '(__gpuwhy_choices)'
complete -c gpuwhy -F -n 'contains files (__gpuwhy_ask)'
