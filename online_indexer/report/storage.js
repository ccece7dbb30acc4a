// Where the page's corrections wait until they are saved. They are personal data. So they stay with the tab, which
// keeps them through a reload and forgets them when it is closed, unless the reader asks the browser to keep them.

const STORAGE_KEY = `online-indexer report ${data.digest}`;
const keepBox = byId("keep");

// Gives {appended, undone, saved}, or null.
function recall() {
  try {
    keepBox.checked = localStorage.getItem(STORAGE_KEY) !== null;
    return JSON.parse((keepBox.checked ? localStorage : sessionStorage).getItem(STORAGE_KEY));
  } catch {
    return null; // the browser allows no storage, which `remember` will report
  }
}

function remember(state) {
  try {
    const [wanted, unwanted] = keepBox.checked ? [localStorage, sessionStorage] : [sessionStorage, localStorage];
    wanted.setItem(STORAGE_KEY, JSON.stringify(state));
    unwanted.removeItem(STORAGE_KEY);
    notify("unkept", null);
  } catch {
    notify(
      "unkept",
      "This browser does not let the page keep your corrections. Save the log before you reload or leave.",
    );
  }
}
