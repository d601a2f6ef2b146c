#!/bin/sh
# Installs the pinned dependencies, Bun among them, unless they are already in place.
set -eu
cd "$(dirname "$0")/.."

stamp=node_modules/.installed-lock
cmp -s package-lock.json "$stamp" && exit 0

if command -v npm >/dev/null 2>&1; then
  npm ci --no-audit --no-fund
else
  bun install --no-save
fi
cp package-lock.json "$stamp"
