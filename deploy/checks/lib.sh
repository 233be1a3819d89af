# shellcheck shell=bash
# Sourced by the checks. Each takes the folder of the binaries, by default target/debug, and leaves
# no process or file behind but the tools that it installs.
set -euo pipefail
binaries=$(realpath -m "${1:-$(dirname "${BASH_SOURCE[0]}")/../../target/debug}")
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
check=$(basename "$0" .sh)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/linklet
work=$(mktemp -d)
declare -A pids=()
unset "${!LINKLET_@}"
export no_proxy=localhost,127.0.0.1 NO_PROXY=localhost,127.0.0.1

clean_up() {
  local status=$? name
  for name in "${!pids[@]}"; do
    ((status == 0)) || tail -v -n 3 "$work/$name.log" | cut -c 1-250 >&2
    stop "$name" KILL || true
  done
  rm -rf "$work"
  ((status == 0)) || echo "$check: failed" >&2
}
trap clean_up EXIT
trap 'exit 1' INT TERM

fail() {
  echo "$check: $*" >&2
  exit 1
}

passed() { echo "$check: $*"; }

use_binaries() {
  [[ -x $binaries/linklet ]] || fail "there is no $binaries/linklet; run \`cargo build\`"
  PATH=$binaries:$PATH
}

# Usage: use PACKAGE VERSION PROGRAM... Puts programs from conda-forge on PATH, and keeps them where
# the Rust tests keep theirs.
use() {
  local folder=$cache/$1-$2 installer program
  if [[ ! -e $folder/installed ]]; then
    installer=$(command -v micromamba || command -v mamba || command -v conda) ||
      fail "installing $1 needs micromamba, mamba or conda"
    rm -rf "$folder"
    "$installer" create --yes --quiet --override-channels -c conda-forge -p "$folder" "$1=$2" >&2
    touch "$folder/installed"
  fi
  for program in "${@:3}"; do offer "$folder/bin/$program"; done
}

offer() {
  [[ -x $1 ]] || fail "there is no $1"
  ln -s "$1" "$work/bin/"
}
mkdir "$work/bin"
PATH=$work/bin:$PATH

apt_get() {
  local sudo=()
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -y -qq "$@"
}

# Usage: use_debian PROGRAM PACKAGE...
use_debian() {
  ! command -v "$1" >/dev/null || return 0
  apt_get update
  apt_get install --no-install-recommends "${@:2}"
}

# Usage: unpack_debian FOLDER PACKAGE... For packages that would start a server if they were installed.
unpack_debian() {
  local package
  [[ ! -e $1/installed ]] || return 0
  apt_get update
  mkdir -p "$1"
  for package in "${@:2}"; do
    (cd "$work" && apt-get download -qq "$package") || return
    dpkg-deb --extract "$work/$package"_*.deb "$1"
  done
  touch "$1/installed"
}

# conda-forge's Prometheus lacks promtool.
use_promtool() {
  local folder=$cache/promtool-debian
  ! command -v promtool >/dev/null || return 0
  unpack_debian "$folder" promtool 2>/dev/null || unpack_debian "$folder" prometheus
  offer "$folder/usr/bin/promtool"
}

# Usage: start NAME COMMAND...
start() {
  "${@:2}" >"$work/$1.log" 2>&1 &
  pids[$1]=$!
}

# Usage: stop NAME [SIGNAL]. Returns the exit status of the process.
stop() {
  kill -s "${2:-TERM}" "${pids[$1]}" 2>/dev/null || true
  finish "$1" 2>/dev/null
}

# Usage: finish NAME. Waits for the process to end, and returns its exit status.
finish() {
  local pid=${pids[$1]} deadline=$((SECONDS + 150))
  while kill -0 "$pid" 2>/dev/null; do
    ((SECONDS < deadline)) || kill -s KILL "$pid"
    sleep 0.05
  done
  unset "pids[$1]"
  wait "$pid"
}

# Usage: await NAME COMMAND... Repeats the command until it succeeds, while that process lives.
await() {
  local deadline=$((SECONDS + 90))
  until "${@:2}" >/dev/null 2>&1; do
    kill -0 "${pids[$1]}" 2>/dev/null || fail "$1 has ended"
    ((SECONDS < deadline)) || fail "gave up waiting for $1: ${*:2}"
    sleep 0.2
  done
}

# Usage: answers STATUS URL [curl's arguments]
answers() { [[ $(curl -s --max-time 5 -o /dev/null -w '%{http_code}' "${@:2}") == "$1" ]]; }

# Usage: holds CLAIM FILE FILTER
holds() { jq -e "$3" "$2" >/dev/null || fail "not so: $1"; }

# Usage: refuses TEXT COMMAND... The command must fail, and say that.
refuses() {
  local said
  ! said=$("${@:2}" 2>&1) || fail "this should have failed: ${*:2}"
  [[ $said == *"$1"* ]] || fail "expected '$1' from ${*:2}, not: $said"
}

use_debian curl curl
use_debian jq jq
