const searchField = /** @type {HTMLInputElement} */ (find("#search"));

const currentView = () => (parameter("namespace") ? "namespace" : parameter("view") === "savings" ? "savings" : "list");

/** @param {Namespace[]} changed */
function draw(changed) {
  const name = parameter("namespace");
  drawBanners();
  announceWakings(changed);
  if (currentView() === "list") drawList();
  if (currentView() === "namespace") drawNamespace(name, changed.some((ns) => ns.name === name));
}

/** Shows what the URL says. */
function route() {
  const view = currentView();
  const title = {list: "Namespaces", savings: "Savings", namespace: parameter("namespace")}[view];
  for (const id of ["list", "namespace", "savings"]) find(`#${id}`).hidden = id !== view;
  find("#to-list").setAttribute("aria-current", view === "savings" ? "false" : "page");
  find("#to-savings").setAttribute("aria-current", view === "savings" ? "page" : "false");
  find("#title").textContent = title;
  find("#part").textContent = "";
  document.title = `${title} · Downscaler`;
  Object.assign(searchField, {hidden: view === "namespace", value: parameter("q")});
  explained.name = "";
  draw([]);
  if (view === "savings") loadSavings();
}

document.addEventListener("click", (event) => {
  const link = /** @type {Element} */ (event.target).closest("a[data-route]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  history.pushState(null, "", link.getAttribute("href"));
  route();
  find("#page").scrollTo(0, 0);
  find("h1").focus({preventScroll: true});
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || /** @type {Element} */ (event.target).matches("dialog *, input[type=search]")) return;
  event.preventDefault();
  searchField.focus();
});
searchField.addEventListener("input", () => {
  history.replaceState(null, "", urlWith({q: searchField.value}));
  actedOn.clear();
  currentView() === "savings" ? drawSavings() : drawList();
});
find("#choose-all").addEventListener("change", chooseAll);
addEventListener("popstate", route);

drawForPaper(() => (currentView() === "savings" ? drawSavings() : draw([])));
// The keys scroll what has the focus.
find("#page").focus();
keepToken();
route();
follow(draw);
