# shellcheck shell=bash
# Installs what the other scripts need. Sourced, never run.

# shellcheck disable=SC2034 # The scripts that source this use it.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
tools=${DOWNSCALER_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/downscaler}
# shellcheck disable=SC2034
version=$(grep -oP '^version: .* \K[0-9.]+$' "$root/manifests/chart/Chart.yaml")
kubernetes_version=${KUBERNETES_VERSION:-1.34.3}
helm_version=4.2.0
traefik_version=3.7.1
oauth2_proxy_version=7.15.1
actionlint_version=1.7.12

die() {
  echo "error: $*" >&2
  exit 1
}

as_root() {
  if [[ $EUID -eq 0 ]]; then "$@"; else sudo "$@"; fi
}

need_packages() {
  local package missing=()
  command -v dpkg-query >/dev/null || {
    echo "This is not Debian, so these are taken as installed: $*" >&2
    return
  }
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# For Debian packages whose installation would start a system service.
unpack_packages() {
  local folder=$1 scratch package
  shift
  scratch=$(mktemp -d)
  as_root apt-get update -qq >&2
  (cd "$scratch" && apt-get download -qq -o "APT::Sandbox::User=$(id -un)" "$@" >&2)
  mkdir -p "$folder"
  for package in "$scratch"/*.deb; do dpkg-deb -x "$package" "$folder"; done
  rm -rf "$scratch"
}

need_program_from_package() {
  local program=$1 package=$2 scratch
  PATH=$PATH:$tools/bin
  command -v "$program" >/dev/null && return
  scratch=$(mktemp -d)
  unpack_packages "$scratch" "$package"
  install -D "$scratch/usr/bin/$program" "$tools/bin/$program"
  rm -rf "$scratch"
}

# Fails where neither micromamba nor conda is installed.
from_conda_forge() {
  local prefix=$1 conda
  shift
  conda=$(command -v micromamba || command -v conda) || return 1
  echo "Installing $*" >&2
  "$conda" create -q -y -p "$prefix" --override-channels -c conda-forge "$@" >&2 || die "could not install $*"
}

download_checked() {
  local url=$1 checksum_url=$2 file=$3 checksum
  need_packages curl ca-certificates
  echo "Downloading $url" >&2
  curl -fsSL --create-dirs -o "$file.part" "$url"
  checksum=$(curl -fsSL "$checksum_url")
  [[ $checksum != *$'\n'* ]] || checksum=$(grep " ${url##*/}$" <<<"$checksum")
  sha256sum --check --quiet <<<"${checksum%% *}  $file.part" || die "$url does not match its checksum"
  mv "$file.part" "$file"
}

# Puts etcd and the programs of Kubernetes on PATH.
need_kubernetes() {
  local program url programs=(kube-apiserver kube-controller-manager kube-scheduler kube-proxy kubelet kubectl)
  local prefix=$tools/kubernetes-$kubernetes_version
  need_packages openssl curl
  PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$prefix/bin:$PATH
  need_program_from_package etcd etcd-server
  # envtest's assets have no controller manager, so each program is looked for on its own.
  for program in "${programs[@]}"; do
    [[ -x ${KUBEBUILDER_ASSETS:-$prefix/bin}/$program || -x $prefix/bin/$program ]] && continue
    from_conda_forge "$prefix" "kubernetes-server=$kubernetes_version" "kubernetes-client=$kubernetes_version" && continue
    url=https://dl.k8s.io/release/v$kubernetes_version/bin/linux/$(dpkg --print-architecture)/$program
    download_checked "$url" "$url.sha256" "$prefix/bin/$program"
    chmod +x "$prefix/bin/$program"
  done
}

# Empty where there is no dpkg. The tools then have to come from conda-forge.
architecture() {
  dpkg --print-architecture 2>/dev/null || true
}

# Puts a program on PATH, from conda-forge or else from its makers' archive.
#
#   need_release PROGRAM PACKAGE=VERSION ARCHIVE_URL CHECKSUM_URL TAR_ARGUMENTS...
need_release() {
  local program=$1 package=$2 url=$3 checksum_url=$4 prefix=$tools/$1-${2#*=}
  shift 4
  PATH=$prefix/bin:$PATH
  [[ -x $prefix/bin/$program ]] && return
  from_conda_forge "$prefix" "$package" && return
  download_checked "$url" "$checksum_url" "$prefix/bin/$program.tar.gz"
  tar -xzf "$prefix/bin/$program.tar.gz" -C "$prefix/bin" "$@"
}

need_helm() {
  local url
  url=https://get.helm.sh/helm-v$helm_version-linux-$(architecture).tar.gz
  need_release helm "kubernetes-helm=$helm_version" "$url" "$url.sha256sum" --strip-components=1 --wildcards '*/helm'
}

need_traefik() {
  local url=https://github.com/traefik/traefik/releases/download/v$traefik_version/traefik_v$traefik_version
  need_release traefik "traefik=$traefik_version" "${url}_linux_$(architecture).tar.gz" "${url}_checksums.txt" traefik
}

need_oauth2_proxy() {
  local url=https://github.com/oauth2-proxy/oauth2-proxy/releases/download/v$oauth2_proxy_version
  url+=/oauth2-proxy-v$oauth2_proxy_version.linux-$(architecture).tar.gz
  need_release oauth2-proxy "oauth2-proxy=$oauth2_proxy_version" "$url" "$url-sha256sum.txt" \
    --strip-components=1 --wildcards '*/oauth2-proxy'
}

need_actionlint() {
  local url=https://github.com/rhysd/actionlint/releases/download/v$actionlint_version/actionlint_$actionlint_version
  need_release actionlint "actionlint=$actionlint_version" "${url}_linux_$(architecture).tar.gz" "${url}_checksums.txt" actionlint
}
