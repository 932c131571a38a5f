# Sourced by the other scripts. Leaves them in the root of the checkout.
# shellcheck shell=bash

set -euo pipefail
cd -P "$(dirname "${BASH_SOURCE[0]}")/.."

# Outside the checkout, so that all clones share it.
export JOIST_CACHE="${XDG_CACHE_HOME:-$HOME/.cache}/joist"
export JOIST_PYTHON="$PWD/build/venv/bin/python"

die() {
  echo "$(basename "$0"): $*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    die "sudo is missing. Run this as root and try again: $*"
  fi
}

# Configures build/ with the given CMake options. Warnings are errors in CI only.
configure() {
  local preset=release
  [[ -z "${CI:-}" ]] || preset=ci
  cmake --preset "$preset" --log-level=WARNING "$@" >/dev/null
}
