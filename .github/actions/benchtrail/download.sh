#!/bin/sh
# Installs the prebuilt benchtrail of a release, after checking it against the release's checksums.
# Usage: download.sh FOLDER ADDRESS TAG. The copy in a release needs no argument.
# It exits with 1 if there is no binary that runs here, and with 2 if the download can't be trusted.
set -eu
folder=${1:-${CARGO_HOME:-$HOME/.cargo}/bin}
address=${2:-}
tag=${3:-}

fail() {
    echo "$2" >&2
    exit "$1"
}

case "$(uname -s) $(uname -m)" in
    "Linux x86_64") target=x86_64-unknown-linux-musl ;;
    "Linux aarch64") target=aarch64-unknown-linux-musl ;;
    "Darwin arm64") target=aarch64-apple-darwin ;;
    MINGW*" x86_64") target=x86_64-pc-windows-msvc ;;
    *) fail 1 "There is no prebuilt benchtrail for $(uname -s) on $(uname -m)" ;;
esac
archive=cargo-benchtrail-$target.tgz
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
for file in SHA256SUMS "$archive"; do
    curl --fail --silent --show-error --location --retry 3 --max-time 120 --output "$work/$file" \
        -- "$address/releases/download/$tag/$file" || fail 1 "The release $tag has no $file"
done

stated=$(awk -v name="$archive" '$2 == name { print $1 }' "$work/SHA256SUMS")
if command -v sha256sum >/dev/null; then
    found=$(sha256sum <"$work/$archive")
else
    found=$(shasum --algorithm 256 <"$work/$archive")
fi
[ "${found%% *}" = "$stated" ] || fail 2 "The checksum of $archive is not the one in SHA256SUMS, so nothing was installed"

mkdir "$work/unpacked"
tar -x -z -f - -C "$work/unpacked" <"$work/$archive"
version=$("$work/unpacked/cargo-benchtrail" --version) || fail 1 "The prebuilt benchtrail doesn't run here"
mkdir -p "$folder"
mv "$work/unpacked"/cargo-benchtrail* "$folder"
echo "Installed $version in $folder"
