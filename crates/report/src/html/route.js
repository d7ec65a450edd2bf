// Shows the view that the address asks for.

// Where the overview was scrolled to when it was last left, and for which test.
let departure = null;

// The name in the address, if it has one.
function nameInAddress() {
  if (location.hash.startsWith(SETTINGS_PREFIX)) return "";
  const encoded = location.hash.slice(1);
  try {
    return decodeURIComponent(encoded);
  } catch {
    return encoded;
  }
}

async function showTest(chosen) {
  const family = await unpackedFamily(chosen);
  // The reader may have gone elsewhere in the meantime.
  if (nameInAddress() !== chosen.name) return;
  if (!byId("overview").hidden) departure = { scroll: scrollY, name: chosen.name };
  document.title = `${chosen.name} – ${page.title}`;
  drawDetail(family.find((member) => member.name === chosen.name), family);
  byId("overview").hidden = true;
  byId("detail").hidden = false;
  byId("detail").querySelector("h1").focus();
  scrollTo(0, 0);
}

// Shows the overview. It says so if the address has the name of no test.
function showOverview(unknownName) {
  const hasSettings = location.hash.startsWith(SETTINGS_PREFIX);
  const settings = new URLSearchParams(hasSettings ? location.hash.slice(1) : "");
  const comesBack = byId("overview").hidden;
  document.title = page.title;
  byId("unknown").hidden = !unknownName;
  byId("unknown").textContent = unknownName && `This report has no test called ${unknownName}.`;
  readSettings(settings);
  byId("overview").hidden = false;
  byId("detail").hidden = true;
  drawTables();

  const batchHeading = byId(`batch-${settings.get("batch")}`)?.querySelector("h2");
  if (unknownName) {
    scrollTo(0, 0);
  } else if (comesBack && departure) {
    const links = [...byId("tables").querySelectorAll("a")];
    scrollTo(0, departure.scroll);
    links.find((own) => own.textContent === departure.name)?.focus();
  } else if (batchHeading) {
    batchHeading.focus({ preventScroll: true });
    batchHeading.scrollIntoView();
  }
}

function route() {
  const name = nameInAddress();
  if (byName.has(name)) showTest(byName.get(name));
  else showOverview(name);
}

startOverview();
addEventListener("hashchange", route);
route();
