# shellcheck shell=bash disable=SC2154
# For building a program that runs anywhere, also for another architecture. Sourced after tools.sh, never run.

is_native() {
  [[ $1 == "$(dpkg --print-architecture)" ]]
}

triplet_of() {
  case $1 in
    amd64) echo x86_64-linux-gnu ;;
    arm64) echo aarch64-linux-gnu ;;
    *) die "the architecture is amd64 or arm64, not $1" ;;
  esac
}

sysroot_of() {
  if is_native "$1"; then echo /; else echo "$tools/sysroot-$1"; fi
}

build_of() {
  if is_native "$1"; then echo "$root/build"; else echo "$root/build/$1"; fi
}

# Takes a list like amd64,arm64, and fills the array `architectures`. An empty list means this machine's.
read_architectures() {
  local arch
  mapfile -t architectures < <(tr ', ' '\n' <<<"${1:-$(dpkg --print-architecture)}" | grep . | sort -u)
  for arch in "${architectures[@]}"; do triplet_of "$arch" >/dev/null; done
}

# Takes installed packages of Debian's, and prints a folder in which each one's source has its name.
need_sources_of() {
  local wanted folder
  wanted=$(dpkg-query -W -f '${source:Package}=${source:Version}\n' "$@")
  folder=$tools/sources-$(sha256sum <<<"$wanted" | cut -c 1-12)
  need_packages dpkg-dev
  mkdir -p "$tools"
  [[ -d $folder ]] || (
    flock 9
    [[ ! -d $folder ]] || exit 0
    echo "Fetching the sources of $*" >&2
    scratch=$(mktemp -d "$tools/unpacking-XXXXXX")
    trap 'rm -rf "$scratch"' EXIT
    mkdir -p "$scratch"/{lists/partial,none,made}
    as_root apt-get update -qq
    # shellcheck disable=SC2016 # apt fills these in.
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Created-By: Packages' 'Origin: Debian' |
      sort -u >"$scratch/sources.list"
    apt=(apt-get -qq -o "Dir::Etc::SourceList=$scratch/sources.list" -o "Dir::Etc::SourceParts=$scratch/none"
      -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch" -o "APT::Sandbox::User=$(id -un)")
    cd "$scratch" || exit
    "${apt[@]}" update
    for source in $wanted; do
      "${apt[@]}" source --download-only "$source"
      dpkg-source -q --no-check -x "${source%=*}"_*.dsc "made/${source%=*}" || exit
    done
    mv made "$folder"
  ) >&2 9>"$tools/sources.lock"
  [[ -d $folder ]] && echo "$folder"
}

# Unpacks that architecture's packages into a folder of their own, so that this machine's stay as they are.
need_sysroot() {
  local arch=$1 sysroot scratch apt package link
  shift
  sysroot=$(sysroot_of "$arch")
  [[ -e $sysroot/packages && $(<"$sysroot/packages") == "$*" ]] && return
  echo "Unpacking $* for $arch" >&2
  scratch=$(mktemp -d)
  mkdir -p "$scratch"/{lists,archives}/partial "$sysroot"
  touch "$scratch/status"
  apt=(apt-get -qq -o "APT::Architecture=$arch" -o "APT::Architectures=$arch" -o "Dir::State=$scratch"
    -o "Dir::State::status=$scratch/status" -o "Dir::Cache=$scratch" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update >&2
  "${apt[@]}" install --download-only --no-install-recommends -y "$@" >&2
  for package in "$scratch"/archives/*.deb; do dpkg-deb -x "$package" "$sysroot"; done
  find "$sysroot" -type l -lname '/*' | while read -r link; do ln -sfnr "$sysroot$(readlink "$link")" "$link"; done
  echo "$*" >"$sysroot/packages"
  rm -rf "$scratch"
}
