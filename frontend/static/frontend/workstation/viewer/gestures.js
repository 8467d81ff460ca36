// Mouse, pen and fingers: the wheel and a pinch zoom, a drag pans, and a short touch is a tap.

const TAP_PIXELS = 6;
const PIXELS_PER_LINE = 33;

const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);

export function followGestures(element, viewer) {
  const pointers = new Map();
  let start = null; // Null from the moment that a second finger comes down.
  let dragged = false;

  element.addEventListener("wheel", (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? PIXELS_PER_LINE : 1);
    // A touchpad's pinch arrives as small wheel steps with Ctrl.
    const factor = Math.exp(-pixels / (event.ctrlKey ? 100 : 400));
    viewer.zoomBy(factor, { about: viewer.pointAt(event) });
  }, { passive: false });

  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    element.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    start = pointers.size === 1 ? event : null;
    dragged = !start;
  });

  element.addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    dragged ||= distance(start, event) > TAP_PIXELS;
    if (!dragged) return;
    pointers.set(event.pointerId, event);
    if (start && viewer.onStroke) {
      viewer.onStroke(viewer.pointAt(start), viewer.pointAt(event), false);
      return;
    }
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
    if (dragged) viewer.onStroke?.(viewer.pointAt(start), point, true);
    else viewer.dispatchEvent(new CustomEvent("tap", { detail: point }));
  });

  element.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
}
