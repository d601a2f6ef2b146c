#!/bin/sh
# Installs the pinned dependencies, Bun among them, and compiles the commands that must start quickly, unless these are already in place.
set -eu
cd "$(dirname "$0")/.."

stamp=node_modules/.installed-lock
if ! cmp -s package-lock.json "$stamp"; then
  if command -v npm >/dev/null 2>&1; then
    npm ci --no-audit --no-fund
  else
    bun install --no-save
  fi
  cp package-lock.json "$stamp"
fi
node_modules/.bin/bun scripts/compile.ts || echo "Brine was not compiled, and will start more slowly" >&2
