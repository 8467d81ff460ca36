// Says when the settings have unsaved changes, and asks before they are left behind.

const form = document.getElementById("settings");
const unsaved = document.getElementById("unsaved");

form.addEventListener("input", () => (unsaved.hidden = false));
form.addEventListener("submit", () => (unsaved.hidden = true));
unsaved.querySelector("a").addEventListener("click", () => (unsaved.hidden = true));
addEventListener("beforeunload", (event) => unsaved.hidden || event.preventDefault());
