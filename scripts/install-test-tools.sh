#!/usr/bin/env bash
# Puts what the chart, package and workflow checks need into .cache/tools/: promtool, actionlint, node-20 and node-24.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=$PWD/.cache/tools
mkdir -p "$tools"

from_conda() {
  local client
  client=$(type -P micromamba mamba conda | head -n 1) || true
  if [ -z "$client" ]; then
    echo "cannot install $2: install micromamba" >&2
    return 1
  fi
  rm -rf "$1"
  "$client" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "$2" >&2
}

# Unpacked and not installed, because installing it starts a Prometheus server.
# Debian 13 has promtool in a package of its own.
from_debian() {
  local package=prometheus
  apt-cache show prometheus >/dev/null 2>&1 || apt-get update -qq || return 1
  if apt-cache show promtool 2>/dev/null | grep -q '^Filename:'; then package=promtool; fi
  rm -rf "$1" && mkdir "$1" && (cd "$1" && apt-get download -qq "$package" && dpkg-deb -x ./*.deb . && rm ./*.deb)
}

if [ ! -x "$tools/promtool" ]; then
  if promtool=$(type -P promtool); then
    ln -sf "$promtool" "$tools/promtool"
  elif type apt-get >/dev/null 2>&1 && from_debian "$tools/prometheus"; then
    ln -sf prometheus/usr/bin/promtool "$tools/promtool"
  else
    from_conda "$tools/prometheus" prometheus
    ln -sf prometheus/bin/promtool "$tools/promtool"
  fi
fi

if [ ! -x "$tools/actionlint" ]; then
  from_conda "$tools/workflows" actionlint
  ln -sf workflows/bin/actionlint "$tools/actionlint"
fi

# The tests of kubeconfigs make certificates and use a terminal, and that of the memory limit a mount namespace.
if ! type openssl script unshare ps >/dev/null 2>&1; then
  apt-get update -qq && apt-get install -qq -y openssl bsdutils util-linux procps
fi

for major in 20 24; do
  if [[ $("$tools/node-$major" --version 2>/dev/null) == v$major.* ]]; then continue; fi
  if [[ $(node --version) == v$major.* ]]; then
    ln -sf "$(node -p process.execPath)" "$tools/node-$major"
  else
    from_conda "$tools/nodejs-$major" "nodejs=$major"
    ln -sf "nodejs-$major/bin/node" "$tools/node-$major"
  fi
done
