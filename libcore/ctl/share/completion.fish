# Completion of sixctl for fish.
complete -c sixctl -f -n __fish_use_subcommand -a 'start stop restart reload gracefulReload delete scale reset sendSignal list ls status jlist show describe pid monit logs flush save resurrect startup unstartup runtime init generate ping update kill'
complete -c sixctl -n 'not __fish_use_subcommand' -a '(sixctl targets 2>/dev/null)'
for flag in lines nostream out err raw
    complete -c sixctl -n '__fish_seen_subcommand_from logs' -l $flag
end
complete -c sixctl -n '__fish_seen_subcommand_from save' -l force
for flag in user hp unit-dir
    complete -c sixctl -n '__fish_seen_subcommand_from startup unstartup' -l $flag
end
for flag in name instances cwd interpreter node-args watch ignore-watch env only update-env max-memory-restart no-autorestart kill-timeout wait-ready socket time
    complete -c sixctl -n '__fish_seen_subcommand_from start runtime restart reload' -l $flag
end
