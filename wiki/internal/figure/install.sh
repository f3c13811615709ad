#!/bin/sh
# Installs the npm packages that check diagrams and estimates, once.
set -eu
dir=${PICKET_NODE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/picket-ci/node}
pinned='mermaid@13.0.0 jsdom@26.1.0 @quri/squiggle-lang@0.10.0'

[ "$(cat "$dir/pinned" 2>/dev/null)" != "$pinned" ] || exit 0
mkdir -p "$dir"
# shellcheck disable=SC2086 # one word for each package
npm install --prefix "$dir" --ignore-scripts --no-audit --no-fund --save-exact --loglevel=error $pinned
echo "$pinned" >"$dir/pinned"
