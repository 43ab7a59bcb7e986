# shellcheck shell=bash
# What the scripts beside it share: they train once in peace, then again through faults, and compare.
# Source it after `set -euo pipefail`, and define `usage`.

example=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=deploy/demo.sh
source "$example/../../demo.sh"

# prepare ARGUMENT...: reads the script's own, and enters a new directory with the example in it.
prepare() {
  case ${1:-} in
    -h | --help) usage && exit 0 ;;
    -*) usage >&2 && exit 2 ;;
  esac
  (($# <= 1)) || { usage >&2 && exit 2; }
  find_programs "${1:-}" build example
  /usr/bin/python3 -c 'import sklearn, torch' ||
    fail "PyTorch and scikit-learn are needed; run deploy/install-packages example"
  enter_scratch
  cp "$example"/{job.yaml,train.py} .
}

train_undisturbed() {
  say "An undisturbed run."
  calm=$(show rota submit job.yaml)
  show rota wait "$calm" --timeout "$patience"
  expect "the retries spent" 0 "$(rota show "$calm" --json | field retriesSpent)"
  show cat "runs/$calm/result.json"
}

# Sets `job` and `pods`.
train_again() {
  say "The same job again."
  job=$(show rota submit job.yaml)
  await "the first attempt" find_pods 1
}

# Progress is read from the checkpoints, which needs no controller.
has_reached() {
  local checkpoint epoch
  for checkpoint in "runs/$job"/epoch-*.pt; do
    epoch=${checkpoint##*-}
    [[ $epoch != '*.pt' ]] && ((${epoch%.pt} >= $1)) && return
  done
  return 1
}

await_epoch() {
  await "epoch $1" has_reached "$1"
}

require_midway() {
  [[ ! -e runs/$job/result.json ]] || fail "the training ended before the kill"
}

# pid_of POD ATTEMPT
pid_of() {
  rota logs "$job" --pod "$1" --attempt "$2" 2>/dev/null | awk '$1 == "process" {print $2}'
}

parent_of() {
  awk '$1 == "PPid:" {print $2}' "/proc/$1/status"
}

# find_pods ATTEMPT: sets `pods` to the pids of train.py, and fails until both have printed theirs.
find_pods() {
  pods=("$(pid_of worker-0 "$1")" "$(pid_of worker-1 "$1")")
  [[ -n ${pods[0]} && -n ${pods[1]} ]]
}

await_end() {
  show rota wait "$job" --timeout "$patience"
  show rota show "$job"
  show rota-replay events "$ROTA_HOME" --job "$job"
}

# expect_same_result RETRIES EPOCH: of a job that restarted once, at that epoch or later.
expect_same_result() {
  local status resumed
  say "The outcome."
  status=$(rota show "$job" --json)
  expect "the job's state" finished "$(field state <<<"$status")"
  expect "the retries spent" "$1" "$(field retriesSpent <<<"$status")"
  expect "the number of attempts" 4 "$(rota events "$job" | grep -c ' AttemptStarted ')"
  resumed=$(rota logs "$job" --pod worker-0 --attempt 2 | awk '$1 == "process" {print $NF}')
  ((resumed >= $2)) || fail "the second attempt began after epoch $resumed, not at the checkpoint"
  show cat "runs/$job/result.json"
  show cmp "runs/$calm/result.json" "runs/$job/result.json"
  compare_digests

  say "Finished with $1 of its retries spent, resumed after epoch $resumed, and with the" \
    "undisturbed run's weights and accuracy, $(field accuracy <"runs/$job/result.json")."
}
