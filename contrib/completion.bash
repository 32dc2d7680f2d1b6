# Bash completion for cmemprof-attach. The options and the sample types come from its --help.

_cmemprof_attach_types() {
    "$@" --help | sed -n '/^Sample types:/,/^$/s/^  //p'
}

_cmemprof_attach() {
    local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} at choices
    local program=("$1")
    [[ $COMP_CWORD -gt 1 && ${COMP_WORDS[1]} =~ ^(inspect|stacks|report)$ ]] && program+=("${COMP_WORDS[1]}")
    for ((at = 1; at < COMP_CWORD; at++)); do
        [[ ${COMP_WORDS[at]} == -- ]] || continue
        if declare -F _command_offset >/dev/null; then
            _command_offset $((at + 1))
        elif ((at + 1 == COMP_CWORD)); then
            mapfile -t COMPREPLY < <(compgen -c -- "$word")
        fi
        return
    done
    # Bash splits --rate=1 into three words.
    if [[ $word == = ]]; then
        word=
    elif [[ $option == = ]]; then
        option=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    case $option in
    -p | --pid) choices=$(cd /proc && echo [0-9]*) ;;
    -r | --rate) choices="auto 1 4K 64K 512K" ;;
    -d | --duration | --older-than | --interval | --timeout) choices="10s 30s 1min 10min 1h 1d" ;;
    --type) choices=$(_cmemprof_attach_types "${program[@]}") ;;
    --fail-above | --fail-growth)
        choices=$(_cmemprof_attach_types "${program[@]}" | sed 's/$/=/')
        compopt -o nospace 2>/dev/null
        ;;
    --breakpoints) choices="fast trap" ;;
    -o | --output | --debug-dir | --core | --exe | --suppressions | --baseline) return ;;
    *_space | *_objects) return ;; # The value of a budget.
    *)
        [[ ${program[1]-} == report && $word != -* ]] && return # A saved profile.
        choices=$("${program[@]}" --help | grep -oE '^ +(-., )?--[a-z-]+' | grep -oE -- '--.*')
        ;;
    esac
    ((COMP_CWORD > 1)) || choices+=" inspect stacks report"
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _cmemprof_attach cmemprof-attach
