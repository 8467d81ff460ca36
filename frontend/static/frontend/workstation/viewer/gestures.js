// Mouse, pen and fingers: the wheel and a pinch zoom, a drag pans, and a short touch is a tap.
//
// A tool may take a drag for itself. The other mouse buttons and two fingers then still pan, and
// so does one finger once a pen has been used, since it may be the hand that holds the pen.

const TAP_PIXELS = 6;
const PIXELS_PER_LINE = 33;

const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);

export function followGestures(element, viewer) {
  const pointers = new Map();
  let start = null; // Null unless one pointer is down, and it is one that can draw.
  let dragged = false;
  let stroke = null;
  let hasPen = false;

  function giveUp() {
    stroke?.(null, true);
    start = stroke = null;
  }

  element.addEventListener("wheel", (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? PIXELS_PER_LINE : 1);
    // A touchpad's pinch arrives as small wheel steps with Ctrl.
    const factor = Math.exp(-pixels / (event.ctrlKey ? 100 : 400));
    viewer.zoomBy(factor, { about: viewer.pointAt(event) });
  }, { passive: false });

  element.addEventListener("contextmenu", (event) => event.preventDefault());

  element.addEventListener("pointerdown", (event) => {
    const isPalm = hasPen && event.pointerType === "touch";
    if (isPalm && start) return;
    if (event.pointerType === "pen") {
      hasPen = true;
      pointers.clear();
    }
    giveUp();
    element.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    start = pointers.size === 1 && event.button === 0 && !isPalm ? event : null;
    dragged = !start;
  });

  element.addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return viewer.dispatchEvent(new CustomEvent("hover", { detail: viewer.pointAt(event) }));
    if (!dragged && distance(start, event) > TAP_PIXELS) {
      dragged = true;
      stroke = viewer.onDrag(viewer.pointAt(start));
    }
    if (!dragged) return;
    pointers.set(event.pointerId, event);
    if (stroke) return stroke(viewer.pointAt(event), false);
    const share = 1 / pointers.size;
    viewer.panBy((event.clientX - last.clientX) * share, (event.clientY - last.clientY) * share, { glide: false });
    const other = [...pointers.values()].find((each) => each !== event);
    if (other && distance(last, other)) {
      const between = { clientX: (event.clientX + other.clientX) / 2, clientY: (event.clientY + other.clientY) / 2 };
      viewer.zoomBy(distance(event, other) / distance(last, other), { about: viewer.pointAt(between), glide: false });
    }
  });

  element.addEventListener("pointerup", (event) => {
    if (!pointers.delete(event.pointerId) || !start) return;
    const point = viewer.pointAt(event);
    if (dragged) stroke?.(point, true);
    else viewer.dispatchEvent(new CustomEvent("tap", { detail: point }));
    start = stroke = null;
  });

  element.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId) && giveUp());
}
