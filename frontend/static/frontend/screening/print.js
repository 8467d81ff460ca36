// The print button waits for the pictures, or the page would be printed without them.

document.querySelector("#print").addEventListener("click", async () => {
  await Promise.allSettled([...document.images].map((image) => image.decode()));
  print();
});
