// The controls for how the picture looks, and a line that says when it is not as it was taken.

import { buttonFor, find, say } from "./dom.js";

const slider = (name) => find(`#light [name=${name}]`);
const percent = (name, value) => value !== 1 && `${name} ${Math.round(value * 100)}%`;

export function connectLooks(viewer) {
  find("#light").addEventListener("input", ({ target }) => viewer.adjust({ [target.name]: target.valueAsNumber }));
  viewer.addEventListener("change", () => {
    const { redFree, enhance, brightness, contrast } = viewer.look;
    buttonFor("redFree").ariaPressed = redFree;
    buttonFor("enhance").ariaPressed = enhance;
    slider("brightness").value = brightness;
    slider("contrast").value = contrast;
    const notes = [
      viewer.zoom > 1 && `${viewer.zoom.toFixed(1)}×`,
      viewer.coarse && "Not yet at full resolution",
      redFree && "Red-free",
      enhance && "Enhanced",
      percent("Brightness", brightness),
      percent("Contrast", contrast),
    ];
    say(find("#view-status"), notes.filter(Boolean).join(" · "));
  });
}

/** Move brightness or contrast by a step of its slider, which holds the limits. */
export function stepLook(viewer, name, steps) {
  slider(name).stepUp(steps);
  viewer.adjust({ [name]: slider(name).valueAsNumber });
}

export function showSliders(shown = find("#light").hidden) {
  find("#light").hidden = !shown;
  buttonFor("light").ariaExpanded = shown;
}
