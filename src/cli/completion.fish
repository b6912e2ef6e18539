function __kernspect_complete
  set -l words (commandline -opc)
  set -l last (commandline -ct)
  $words[1] __complete $words[2..] "$last" 2> /dev/null; or true
end
complete -c kernspect -n '__kernspect_complete | string length -q' -f -a '(__kernspect_complete)'
