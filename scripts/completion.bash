# shellcheck shell=bash
# Bash completion for npuwave. The program itself prints the candidates; if there are none, bash completes paths.
_npuwave() {
    mapfile -t COMPREPLY < <("${1/#\~\//$HOME/}" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
}
complete -o default -F _npuwave npuwave
