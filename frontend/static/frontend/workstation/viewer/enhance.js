// Local contrast is worked out in a worker, so that zoom and pan stay smooth meanwhile.

let worker;

/** A new bitmap with its local contrast raised. */
export function enhanced(bitmap) {
  worker ??= new Worker(new URL("clahe.js", import.meta.url));
  const { port1, port2 } = new MessageChannel();
  worker.postMessage(bitmap, [port2]);
  return new Promise((resolve) => {
    port1.onmessage = ({ data }) => {
      port1.close();
      resolve(data);
    };
  });
}
