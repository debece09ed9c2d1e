// The frame of the pages, and which page an address shows.

const main = h("main", { tabindex: -1 });
const areas = [["/experiments", "Experiments"], ["/minds", "Minds"], ["/sql", "SQL"]];

// visit resolves once the page is shown, so that the button which led there stays off until then.
async function visit(address) {
  if (location.hash === `#${address}`) return route();
  history.pushState(null, "", `#${address}`);
  await route();
  scrollTo(0, 0);
}

function pageAt([area, name, tab], params) {
  if (area === "sql") return sqlPage(params);
  if (area === "minds") return name ? mindPage(name, tab, params) : mindsPage();
  if (name && tab === "review") return reviewPage(name);
  return name ? experimentPage(name, params) : experimentsPage(params);
}

async function route() {
  const token = /^#token=(.*)/.exec(location.hash)?.[1];
  if (token) {
    localStorage.setItem(tokenKey, decodeURIComponent(token));
    history.replaceState(null, "", "#/experiments");
  }
  const [address, query] = (location.hash.slice(1) || "/experiments").split("?");
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  for (const item of document.querySelectorAll(".top nav a")) item.ariaCurrent = address.startsWith(item.hash.slice(1)) ? "page" : null;
  await whenReady(main, async () => {
    try {
      return await pageAt(address.slice(1).split("/").map(decodeURIComponent), Object.fromEntries(new URLSearchParams(query)));
    } catch (error) {
      return error.status === 401 ? tokenPage() : [pageHead("This page cannot be shown"), h(".card", warning(error.message), button("Try again", route))];
    }
  });
  document.title = `${main.querySelector("h1")?.textContent ?? "Lab"} · forklab`;
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
}

function tokenPage() {
  return [pageHead("This lab needs its token"), h(".card.narrow",
    note("Open the link that ", h("code", "forklab serve"), " printed, or enter the value of FORKLAB_TOKEN."),
    form(textField("Token", "token", { type: "password", required: true, autofocus: true }), "Open the lab", async ({ token }) => {
      localStorage.setItem(tokenKey, token.trim());
      await get("/minds", { limit: 1 }).catch((error) => Promise.reject(error.status === 401 ? new Error("That is not this server's token.") : error));
      route();
    }))];
}

// every repeats work while element is on the page, and until work returns false.
function every(milliseconds, element, work) {
  setTimeout(async () => {
    if (element.isConnected && (await work().catch(() => true)) !== false) every(milliseconds, element, work);
  }, milliseconds);
}

function startLab() {
  const logo = svg("svg", { viewBox: "0 0 16 16", width: 18, "aria-hidden": "true" }, svg("path", { d: "M8 15V9L3 2m5 7 5-7" }));
  document.body.append(h("header.top.screen", h("div", h("a.brand", { href: "#/experiments" }, logo, "forklab"), h("nav", areas.map(([address, name]) => link(address, name))))), main);
  addEventListener("hashchange", () => route().then(() => scrollTo(0, 0)));
  route();
}
