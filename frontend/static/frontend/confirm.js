// A submit button with data-confirm="A question?" sends its form only once the person says yes.

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm?.replace(/\s+/g, " "); // Templates wrap long questions.
  if (question && !confirm(question)) event.preventDefault();
});

// Enter presses a form's first button. In a group with data-own-button, it presses the group's.

document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || !event.target.matches("[data-own-button] input")) return;
  event.preventDefault();
  event.target.closest("[data-own-button]").querySelector("button").click();
});

// A browser cannot point at a faulty field that is folded away, and would send nothing without a word.

document.addEventListener("invalid", (event) => event.target.closest("details")?.setAttribute("open", ""), true);
