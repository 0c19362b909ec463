/** @returns {[string, string][]} Each a headline and what follows from it. */
function troubles() {
  const {cluster, link, freshAt, whyCut} = live;
  const age = freshAt ? `What you see is from ${moment(freshAt)}, and may have changed.` : "";
  if (link === "signed-out") return [["You are not signed in.", `${localStorage.getItem("token") || !cluster?.user ? sentence(whyCut) : "Reload the page to sign in again."} ${age}`]];
  if (link === "cut") return [[sentence(whyCut), `${age} Trying again.`]];
  if (!cluster) return [];
  const waits = "Nothing wakes or sleeps until it runs; requests wait for it.";
  /** @type {[unknown, string, string][]} */
  const possible = [
    [cluster.lost, "The portal has lost the cluster.", `${age} Trying again.`],
    [!cluster.rightsKnown && !cluster.lost, "Your rights could not be checked.", `${age} Some namespaces may be missing. Trying again.`],
    [cluster.daemon === "stopped", "The daemon is scaled to zero.", waits],
    [cluster.daemon === "not-ready", "No pod of the daemon is ready.", waits],
    [cluster.daemon === "absent", "No daemon was found.", "Nothing wakes or sleeps, unless one runs outside the cluster."],
    [cluster.dryRun, "The daemon runs with `--dry-run`.", "Nothing wakes or sleeps."],
    [cluster.pausedUntil, `The whole cluster is paused ${until(cluster.pausedUntil ?? "forever")}.`, "Nothing wakes or sleeps."],
    [cluster.settingsError, "The daemon's new settings are broken, so this goes by the last good ones.", cluster.settingsError],
    [!cluster.settingsKnown && [...live.namespaces.values()].some(({state}) => state === "unknown"), "The daemon's settings cannot be read.",
     "Where its status cannot be read either, this shows what it has written on sleeping workloads, and no schedules."],
  ];
  return possible.filter(([holds]) => holds).map(([, headline, rest]) => [headline, rest]);
}

/** As the sign-in proxy names the viewer, which is what a RoleBinding must match. */
function identityInWords() {
  if (!live.cluster?.user) return "";
  const {user, groups} = live.cluster;
  return `You are signed in as ${user}, ${groups.length ? `with the groups ${groups.join(", ")}` : "with no groups"}.`;
}

function drawBanners() {
  redraw(find("#banners"), troubles().map(([headline, rest]) => element("p", [element("b", prose(headline)), " ", ...prose(rest)], {class: "banner"})));
  document.body.classList.toggle("stale", isStale());
  find("#user").textContent = live.cluster?.user ?? "";
  redraw(find("#identity"), [identityInWords()]);
  find("#link").textContent = !isStale() ? "Live" : live.link === "connecting" ? "Connecting" : "Not live";
}
