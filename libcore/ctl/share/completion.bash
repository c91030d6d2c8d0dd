# Completion of sixctl for bash.
_sixctl() {
    local word=${COMP_WORDS[COMP_CWORD]} name
    local commands='start stop restart reload gracefulReload delete scale reset sendSignal list ls
        status jlist show describe pid monit logs flush save resurrect
        startup unstartup runtime init generate ping update kill'
    local flags='--name --instances --cwd --interpreter --node-args --watch --ignore-watch --env --only
        --update-env --max-memory-restart --no-autorestart --kill-timeout --wait-ready --socket --time'
    COMPREPLY=()
    if [ "$COMP_CWORD" = 1 ]; then
        mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$word")
    elif [[ $word == -* ]]; then
        case ${COMP_WORDS[1]} in
        logs) flags='--lines --nostream --out --err --raw' ;;
        save) flags='--force' ;;
        startup | unstartup) flags='--user --hp --unit-dir' ;;
        esac
        mapfile -t COMPREPLY < <(compgen -W "$flags" -- "$word")
    elif [[ ${COMP_WORDS[1]} != runtime ]]; then
        while IFS= read -r name; do
            printf -v name %q "$name"
            [[ $name == "$word"* ]] && COMPREPLY+=("$name")
        done < <(sixctl targets 2>/dev/null)
        # With no reply bash offers files, which is what start needs unless a name is meant.
        [[ ${COMP_WORDS[1]} == start && $(compgen -f -- "$word") ]] && COMPREPLY=()
    fi
    return 0
}
complete -o default -F _sixctl sixctl
