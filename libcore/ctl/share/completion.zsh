#compdef sixctl
if (( CURRENT == 2 )); then
    compadd start stop restart reload delete scale reset sendSignal list jlist show pid monit \
        logs flush save resurrect startup unstartup runtime init ping update kill
elif [[ $PREFIX == -* && $words[2] == logs ]]; then
    compadd -- --lines --nostream --out --err --raw
elif [[ $PREFIX == -* ]]; then
    compadd -- --name --instances --cwd --interpreter --node-args --watch --ignore-watch --env --only \
        --update-env --max-memory-restart --no-autorestart --kill-timeout --wait-ready --socket --time
else
    compadd -- ${(f)"$(sixctl targets 2>/dev/null)"}
    [[ $words[2] == (start|runtime|restart|reload|stop|delete) ]] && _files
fi
