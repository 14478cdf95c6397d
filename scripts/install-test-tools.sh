#!/usr/bin/env bash
# Puts what the chart, package and workflow checks need into .cache/tools/: promtool, actionlint, node-20 and node-24.
# As root on Debian or Ubuntu, it adds Chromium, and what the real node needs: buildah, containerd, runc, the CNI
# plugins, busybox and PostgreSQL.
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

# Unpacks packages into a folder, because installing them would start their servers.
from_debian() {
  local folder=$1 archive
  shift
  rm -rf "$folder" && mkdir "$folder" && (cd "$folder" && apt-get download -qq "$@") || return 1
  for archive in "$folder"/*.deb; do dpkg-deb -x "$archive" "$folder" && rm "$archive" || return 1; done
}

# Debian 13 has promtool in a package of its own.
promtool_from_debian() {
  local package=prometheus
  apt-cache show prometheus >/dev/null 2>&1 || apt-get update -qq || return 1
  if apt-cache show promtool 2>/dev/null | grep -q '^Filename:'; then package=promtool; fi
  from_debian "$1" "$package"
}

if [ ! -x "$tools/promtool" ]; then
  if promtool=$(type -P promtool); then
    ln -sf "$promtool" "$tools/promtool"
  elif type apt-get >/dev/null 2>&1 && promtool_from_debian "$tools/prometheus"; then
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

if [ "$(id -u)" != 0 ] || ! type apt-get >/dev/null 2>&1; then
  echo "Not installing Chromium and the real node's programs: that needs root on Debian or Ubuntu." >&2
  exit 0
fi

# The tests of the HTML report open it in a browser.
if [ -z "$(type -P chromium chromium-browser google-chrome)" ]; then
  apt-get update -qq && apt-get install -qq -y --no-install-recommends chromium fonts-liberation
fi

if ! type buildah ip setpriv >/dev/null 2>&1; then
  apt-get update -qq && apt-get install -qq -y --no-install-recommends buildah iproute2 util-linux
fi

if [ ! -x "$tools/runtime/usr/bin/containerd" ]; then
  apt-get update -qq
  from_debian "$tools/runtime" containerd runc containernetworking-plugins
fi

if [ ! -x "$tools/busybox" ]; then
  from_debian "$tools/busybox-static" busybox-static
  cp "$(find "$tools/busybox-static" -type f -path '*/bin/busybox')" "$tools/busybox"
fi

# The Dockerfile's base image is made from this one, whichever Node runs the tests.
if [ ! -x "$tools/nodejs-24/bin/node" ]; then from_conda "$tools/nodejs-24" nodejs=24; fi

if [ ! -x "$tools/postgresql/bin/postgres" ]; then from_conda "$tools/postgresql" postgresql; fi
