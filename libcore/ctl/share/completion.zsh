#compdef sixctl
if (( CURRENT == 2 )); then
    compadd start stop restart reload gracefulReload delete scale reset sendSignal list ls \
        status jlist show describe pid monit logs flush save resurrect \
        startup unstartup runtime init generate ping update kill
elif [[ $PREFIX == -* && $words[2] == logs ]]; then
    compadd -- --lines --nostream --out --err --raw
elif [[ $PREFIX == -* && $words[2] == save ]]; then
    compadd -- --force
elif [[ $PREFIX == -* && $words[2] == (un|)startup ]]; then
    compadd -- --user --hp --unit-dir
elif [[ $PREFIX == -* ]]; then
    compadd -- --name --instances --cwd --interpreter --node-args --watch --ignore-watch --env --only \
        --update-env --max-memory-restart --no-autorestart --kill-timeout --wait-ready --socket --time
else
    compadd -- ${(f)"$(sixctl targets 2>/dev/null)"}
    [[ $words[2] == (start|runtime|restart|reload|stop|delete) ]] && _files
fi
