// The button beside a secret. The clipboard API is missing on the plain HTTP of a closed network.

const button = document.querySelector("#copy");

button.addEventListener("click", () => {
  getSelection().selectAllChildren(document.querySelector(".secret"));
  if (document.execCommand("copy")) button.textContent = "Copied";
});
