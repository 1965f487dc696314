#!/bin/sh
# Installs those of the named Debian packages that are missing, and says which.
set -eu
[ $# -gt 0 ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "There is no apt here, so install your system's equivalent of any of these that you lack: $*" >&2
    exit 0
fi

missing=
for package in "$@"; do
    dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2>/dev/null |
        grep -qx installed || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing with apt:$missing" >&2
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing >&2
