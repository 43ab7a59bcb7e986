# shellcheck shell=bash
# What the quickstart and the examples' scripts share: the programs, a home that is removed at
# exit, and narration. Source it after `set -euo pipefail`.

repository=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Seconds that any one step may take. Only a fault gets near it.
patience=300

bold="" plain=""
if [[ -t 1 && -z ${NO_COLOR:-} ]]; then
  bold=$'\e[1m' plain=$'\e[0m'
fi

say() {
  printf '\n%s%s%s\n' "$bold" "$*" "$plain"
}

fail() {
  echo "error: $*" >&2
  exit 1
}

# Prints a command and runs it. Descriptor 3 keeps the line out of captured output.
exec 3>&1
show() {
  echo "\$ $*" >&3
  "$@" 3>&-
}

# expect WHAT WANTED FOUND
expect() {
  [[ $3 == "$2" ]] || fail "$1 should be $2, and is ${3:-missing}"
}

# await WHAT COMMAND...
await() {
  local what=$1 deadline=$((SECONDS + patience))
  shift
  until "$@"; do
    ((SECONDS < deadline)) || fail "waited $patience s for $what"
    sleep 0.05
  done
}

# field NAME: its first value in the JSON on standard input, which must hold no comma or quote.
field() {
  grep -oE "\"$1\": ?\"?[^\",}]*" | sed -nE '1s/^[^:]*: ?"?//p'
}

# find_programs DIRECTORY PACKAGE_GROUP...
# Puts the programs on the PATH. If DIRECTORY is empty, installs the packages and builds first.
find_programs() {
  local program
  programs=${1:-$repository/build/release/bin}
  if [[ -z $1 ]]; then
    say "Installing what is missing, and building. The first time takes some minutes."
    cd "$repository" || exit
    show deploy/install-packages "${@:2}"
    show cmake --preset release -DROTA_TESTS=OFF --log-level=WARNING
    show cmake --build --preset release --parallel "$(nproc)" --target rota rota-doctor rotad rota-agent \
      rota-replay
  fi
  for program in rota rotad rota-agent rota-replay rota-shim; do
    [[ -x $programs/$program ]] || fail "$programs has no $program"
  done
  programs=$(cd "$programs" && pwd)
  PATH=$programs:$PATH
}

# Enters a new directory, with a controller's home inside.
enter_scratch() {
  scratch=$(mktemp -d -t rota.XXXXXX)
  scratch=$(realpath "$scratch")
  export ROTA_HOME=$scratch/home
  trap clean_up EXIT
  trap 'exit 129' HUP
  trap 'exit 130' INT
  trap 'exit 141' PIPE
  trap 'exit 143' TERM
  cd "$scratch" || exit
}

# Pods outlive their controller, so one is started if need be, to end them. Agents go last.
clean_up() {
  local status=$? job
  trap '' HUP INT PIPE TERM
  set +e
  if [[ -d $ROTA_HOME ]] && rota up >/dev/null 3>&-; then
    ((status != 1)) || { tail -n 20 "$ROTA_HOME/rotad.log" && rota events | tail -n 20; } >&2
    for job in $(rota list --ids); do
      rota kill "$job" && rota wait "$job" --for killed --timeout "$patience"
    done
    rota down >/dev/null
  fi
  for job in $(jobs -rp); do
    kill "$job" && wait "$job"
  done
  rm -rf "$scratch"
  exit "$status"
}

# A process that nobody has reaped yet counts as ended, once all its threads have.
has_ended() {
  ! grep -qs '^State:.[^ZX]' /proc/"$1"/task/*/status
}

kill_controller() {
  local pid
  pid=$(rota status --json | field pid)
  show kill -KILL "$pid"
  await "the controller to die" has_ended "$pid"
}

# Checks that replaying the log gives the state that the controller holds.
compare_digests() {
  local live replayed
  live=$(show rota status --digest --json)
  echo "$live"
  replayed=$(show rota-replay digest "$ROTA_HOME" --at "$(field position <<<"$live")")
  echo "$replayed"
  expect "the replayed digest" "$(field digest <<<"$live")" "$replayed"
  show rota-replay verify "$ROTA_HOME"
}
