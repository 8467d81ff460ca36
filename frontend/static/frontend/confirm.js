// A submit button with data-confirm="A question?" sends its form only once the person says yes.

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
