"use strict";

// Draws the cuts that cuts.py lists. Rows that no cut parts are of one kind, and a stop has a label per kind.

const WIDTH = 1200; // of the canvas, in its own pixels
const REACH = 40; // how near a pointer must be to a row
const NOISE = -1;

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function legendItem(color, text) {
  const item = document.createElement("li");
  if (color) item.appendChild(document.createElement("i")).style.background = color;
  item.append(text);
  return item;
}

function setUp(panel) {
  const cuts = JSON.parse(panel.querySelector("script").textContent);
  const [slider, heading, canvas, legend, pointed] = ["input", "output", "canvas", ".legend", ".pointed"].map(
    (selector) => panel.querySelector(selector),
  );
  canvas.width = WIDTH;
  canvas.height = Math.round(WIDTH * cuts.shape);
  const xs = cuts.x.map((x) => (x / cuts.grid) * canvas.width);
  const ys = cuts.y.map((y) => (1 - y / cuts.grid) * canvas.height);
  const nPlaces = new Set(cuts.x.map((x, row) => `${x} ${cuts.y[row]}`)).size;
  const radius = Math.min(9, Math.max(4, 200 / Math.sqrt(nPlaces)));
  const pen = canvas.getContext("2d");

  function drawRows(stop) {
    pen.clearRect(0, 0, canvas.width, canvas.height);
    for (const isNoise of [true, false]) {
      cuts.kinds.forEach((kind, row) => {
        if ((stop.labels[kind] === NOISE) !== isNoise) return;
        pen.fillStyle = cuts.palette[stop.colors[kind]];
        pen.beginPath();
        pen.arc(xs[row], ys[row], radius, 0, 2 * Math.PI);
        pen.fill();
      });
    }
  }

  function listClusters(stop) {
    const items = stop.listed.map(([label, color, size]) =>
      legendItem(cuts.palette[color], `${label}: ${count(size, "row")}`),
    );
    if (stop.count > items.length) items.push(legendItem(null, `and ${count(stop.count - items.length, "other")}`));
    if (stop.noise) items.push(legendItem(cuts.palette[0], `noise: ${count(stop.noise, "row")}`));
    legend.replaceChildren(...items);
  }

  function show() {
    const stop = cuts.stops[slider.value];
    const remarks = [stop.isFitted && "as fitted", stop.isStable && "stable"].filter(Boolean);
    heading.textContent = [count(stop.count, "cluster"), ...remarks].join(" · ");
    slider.setAttribute("aria-valuetext", heading.textContent);
    pointed.textContent = hint;
    drawRows(stop);
    listClusters(stop);
  }

  function point(event) {
    const box = canvas.getBoundingClientRect();
    const x = ((event.clientX - box.left) / box.width) * canvas.width;
    const y = ((event.clientY - box.top) / box.height) * canvas.height;
    const gaps = xs.map((_, row) => Math.hypot(xs[row] - x, ys[row] - y));
    const least = Math.min(...gaps);
    const label = cuts.stops[slider.value].labels[cuts.kinds[gaps.indexOf(least)]];
    pointed.textContent = least > REACH ? hint : label === NOISE ? "Noise" : `Cluster ${label}`;
  }

  const hint = pointed.textContent;
  slider.max = cuts.stops.length - 1;
  slider.value = cuts.start;
  slider.addEventListener("input", show);
  canvas.addEventListener("pointermove", point);
  canvas.addEventListener("pointerdown", point);
  show();
  panel.hidden = false;
}

document.querySelectorAll(".recut").forEach(setUp);
