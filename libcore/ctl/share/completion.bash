# Completion of sixctl for bash.
_sixctl() {
    local word=${COMP_WORDS[COMP_CWORD]} name
    local commands='start stop restart reload delete scale reset sendSignal list jlist show pid monit
        logs flush save resurrect startup unstartup runtime init ping update kill'
    local flags='--name --instances --cwd --interpreter --node-args --watch --ignore-watch --env --only
        --update-env --max-memory-restart --no-autorestart --kill-timeout --wait-ready --socket --time'
    COMPREPLY=()
    if [ "$COMP_CWORD" = 1 ]; then
        mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$word")
    elif [[ $word == -* ]]; then
        [ "${COMP_WORDS[1]}" = logs ] && flags='--lines --nostream --out --err --raw'
        mapfile -t COMPREPLY < <(compgen -W "$flags" -- "$word")
    elif [[ ${COMP_WORDS[1]} != start && ${COMP_WORDS[1]} != runtime ]]; then
        while IFS= read -r name; do
            printf -v name %q "$name"
            [[ $name == "$word"* ]] && COMPREPLY+=("$name")
        done < <(sixctl targets 2>/dev/null)
    fi
    return 0
}
complete -o default -F _sixctl sixctl
