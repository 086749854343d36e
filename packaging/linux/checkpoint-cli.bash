# shellcheck shell=bash
# Completion for checkpoint-cli. Commands and options come from its own --help, so they cannot fall out of date.

_checkpoint_cli() {
    local program=$1 current=$2 previous=$3 words
    if [[ $previous == --to ]]; then
        words="cpu cuda"
    elif [[ $current == -* ]]; then
        words=$("$program" "${COMP_WORDS[@]:1:COMP_CWORD > 1}" --help 2>/dev/null |
            sed -En 's/^  (-.,)?(--[a-z0-9-]+).*/\2/p')
    elif ((COMP_CWORD == 1)); then
        words=$("$program" --help | sed -En '/^Commands:/,/^$/s/^  ([a-z]+) .*/\1/p')
    else
        return # The default completes file names.
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _checkpoint_cli checkpoint-cli
