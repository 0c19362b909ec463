#!/usr/bin/env bash
# The part of scripts/node that needs root: it confines the node, adds a control plane, and runs the command.
#
#   cluster.sh NODE_TOOLS IMAGE COMMAND...
set -euo pipefail
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$0")/../tools.sh"

node_tools=$1 image=$2
shift 2
address=198.18.0.1
# Root on the node is this user outside, and owns nothing there. It is above the ranges that useradd hands out.
outsider=1900000000

# The node's root may not be able to enter the checkout or a home, so it gets copies of all that it needs.
folder=$(mktemp -d /tmp/node-XXXXXX)
node=$folder/node
# Memory spares etcd its waits for the disk, where there is room.
if (($(df --output=avail /dev/shm | tail -n 1) > 4 << 20)); then plane=$(mktemp -d /dev/shm/plane-XXXXXX); else plane=$folder/plane; fi

stop() {
  exec 2>/dev/null
  [[ -z ${watcher:-} ]] || kill "$watcher" || true
  [[ -z ${confinement:-} ]] || kill -KILL "$confinement" || true
  [[ -z ${control_plane:-} ]] || kill "$control_plane" || true
  wait
  rm -rf "$folder" "$plane"
}
trap stop EXIT
trap 'exit 130' INT TERM

# Takes what is awaited, and a command that succeeds once it is there.
await() {
  local what=$1 deadline=$((SECONDS + 300))
  shift
  until "$@" &>/dev/null; do
    if ((SECONDS > deadline)) || ! kill -0 "${confinement:-$$}" 2>/dev/null || ! kill -0 "${control_plane:-$$}" 2>/dev/null; then
      tail -n 15 "$node"/*.log >&2
      die "$what did not start"
    fi
    sleep 0.2
  done
}

has_own_users() {
  [[ $(readlink "/proc/$1/ns/user") != "$(readlink /proc/self/ns/user)" ]]
}

node_is_ready() {
  "${in_network[@]}" kubectl wait --timeout=20s --for=condition=Ready node/node-1 &&
    "${in_network[@]}" kubectl get serviceaccount default &&
    "${in_network[@]}" curl -fs --noproxy '*' --max-time 2 --cacert "$plane/tls.crt" https://10.0.0.1/readyz
}

# The command would otherwise wait for pods that nothing runs.
end_with_the_node() {
  while kill -0 "$confinement" 2>/dev/null; do sleep 0.5; done
  tail -n 40 "$node"/*.log >&2
  echo "error: the node has ended" >&2
  pkill --parent $$
}

chmod 755 "$folder"
install -d -m 700 "$node"
cp -r "$node_tools"/* "$(dirname "$0")/inside.sh" "$node"
cp "$(command -v kubelet)" "$(command -v kube-proxy)" "$node/bin"
cp "$image" "$node/images/downscaler.tar"
[[ -z ${EARLIER_RELEASE:-} ]] || cp "$EARLIER_RELEASE/build/downscaler-image.tar" "$node/images/earlier.tar"
chown -R "$outsider:$outsider" "$node"

# unshare maps a range only if /etc/subuid lists it, so a process holds the namespace while we write its maps.
unshare --user sleep 60 &
holder=$!
await "a user namespace" has_own_users "$holder"
echo "0 $outsider 65536" >"/proc/$holder/uid_map"
echo "0 $outsider 65536" >"/proc/$holder/gid_map"
exec {users}<"/proc/$holder/ns/user"
kill "$holder"

# Both parts have sessions of their own, so that Ctrl-C reaches only the command, and they end if this script is killed.
env -i -C "$node" "PATH=$node/bin:/usr/sbin:/usr/bin:/sbin:/bin" nsenter --user="/proc/self/fd/$users" \
  setsid setpriv --pdeathsig KILL unshare --net --mount --uts --ipc --pid --kill-child --mount-proc \
  ./inside.sh "$address" >"$node/node.log" 2>&1 &
confinement=$!
await "the node's network" test -e "$node/network-ready"
in_network=(nsenter --net="/proc/$confinement/ns/net")

CONTROLLERS='*' NODE_ADDRESS=$address "${in_network[@]}" setsid setpriv --pdeathsig TERM "$root/scripts/control-plane" "$plane" &
control_plane=$!
await "the control plane" test -e "$plane/ready"
export KUBECONFIG=$plane/kubeconfig KUBECACHEDIR=$plane/cache DOWNSCALER_NODE=$plane
kubectl config view --flatten | install -o "$outsider" -m 600 /dev/stdin "$node/kubeconfig.part"
mv "$node/kubeconfig.part" "$node/kubeconfig"
await "the node" node_is_ready

echo "The node is ready after $SECONDS s. Its logs are in $node, and the control plane's in $plane." >&2
end_with_the_node &
watcher=$!
"${in_network[@]}" "$@"
