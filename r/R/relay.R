# R has one thread, and hears nothing while it computes. So the recorder's events pass through a shell, which tells of a
# death on R's standard error. It runs in the background, so it is no descendant of R and stays out of the recording.

relay_script <- r"---(
value() { text=${1#*\"$2\":\"}; text=${text%%\",\"*}; text=${text%\"\}}; }
exec 3<&0
{
  path= cause='It was killed, or has crashed.'
  while IFS= read -r line; do
    printf '%s\n' "$line"
    case $line in
      *'"event":"started"'*) value "$line" path; path=$text ;;
      *'"event":"failed"'*) value "$line" message; cause=$text ;;
      *'"event":"finished"'*) exit ;;
    esac
  done
  [ -z "$path" ] || printf 'gpuscope: the recorder of "%s" has died, but R continues. %s\n' "$path" "$cause" >&2
} <&3 &
)---"

# Gives the `process`, and the `relay` from which its standard output is read. The process gets the `connections` as its
# descriptors from 3 on.
start_with_relay <- function(binary, args, connections) {
  force(binary) # Its error is not one of starting.
  pipe <- processx::conn_create_pipepair(nonblock = c(FALSE, FALSE))
  on.exit(lapply(c(pipe, connections), close))
  # processx gives each a session of its own, so that Ctrl-C does not reach it. Each ends when its input does.
  start <- function(program, ...) {
    starting(program, processx::process$new(program, ..., cleanup = FALSE, encoding = "UTF-8"))
  }
  relay <- start("/bin/sh", c("-c", relay_script), stdin = pipe[[1]], stdout = "|", stderr = "")
  relay$wait()
  process <- start(binary, args, stdin = "|", stdout = pipe[[2]], stderr = "|", connections = connections)
  list(relay = relay, process = process)
}
