#compdef kernspect
_kernspect() {
  local -a found=(${(f)"$(${words[1]} __complete "${(@Q)words[2,CURRENT]}" 2> /dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _kernspect ]]; then _kernspect; else compdef _kernspect kernspect; fi
