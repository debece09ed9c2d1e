#!/usr/bin/env bash
# Builds a tarball, a .deb and a wheel for this machine's platform into a folder (default: dist).
# Needs Go, a C compiler, Python with pip, and Debian's dpkg-dev. The version is the one that Go derives from git.
set -euo pipefail
mkdir -p "${1:-dist}"
out=$(cd "${1:-dist}" && pwd)
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
umask 022

prefix=$work/root/usr
share=$prefix/share
forklab=$prefix/bin/forklab
mkdir -p "$share"/{man/man1,doc/forklab,bash-completion/completions,zsh/vendor-completions,fish/vendor_completions.d}
go build -buildvcs=true -trimpath -ldflags='-s -w' -o "$forklab" ./cmd/forklab
"$forklab" man | gzip -9n >"$share/man/man1/forklab.1.gz"
"$forklab" completion bash >"$share/bash-completion/completions/forklab"
"$forklab" completion zsh >"$share/zsh/vendor-completions/_forklab"
"$forklab" completion fish >"$share/fish/vendor_completions.d/forklab.fish"
cp -R README.md docs "$share/doc/forklab/"

# The binary holds its dependencies, so their licences travel with it.
go list -deps -f '{{with .Module}}{{.Path}} {{.Dir}}{{end}}' ./cmd/forklab | sort -u | while read -r module dir; do
	printf '\n== %s ==\n\n' "$module"
	find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) -exec cat {} +
done >"$share/doc/forklab/copyright"

read -r _ version _ < <("$forklab" version)
if [[ $version != v* ]]; then
	echo "this build has no version; run the script in a git clone" >&2
	exit 1
fi
name=forklab-$version-$(go env GOOS)-$(go env GOARCH)
tar --create --gzip --file "$out/$name.tar.gz" --owner 0 --group 0 --directory "$work/root" --transform "s/^usr/$name/" usr

# To Debian, "~" puts a pre-release before its release, as "-" does to Go.
debian_version=$(tr - '~' <<<"${version#v}")
mkdir "$work/debian" "$work/root/DEBIAN"
touch "$work/debian/control"
depends=$(cd "$work" && dpkg-shlibdeps -O "$forklab" 2>/dev/null)
cat >"$work/root/DEBIAN/control" <<EOF
Package: forklab
Version: $debian_version
Architecture: $(dpkg --print-architecture)
Maintainer: The forklab authors
Section: science
Priority: optional
Installed-Size: $(du -sk "$prefix" | cut -f1)
Depends: ${depends#shlibs:Depends=}
Description: experiment harness for stateful LLM agents
 forklab forks an agent's state once per model or setting, gives every fork
 the same stimuli, records every model call, and says where the forks parted.
EOF
dpkg-deb --root-owner-group -Zgzip --build "$work/root" "$out" >/dev/null

FORKLAB_PREBUILT=$prefix python3 -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$out" .
ls "$out"/forklab*
