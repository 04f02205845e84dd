// Draws the charts that Python described, at the size that the page gives them.
const { pool, figures, wide, colors } = JSON.parse(document.getElementById("data").textContent);

// Pixels left clear at the top of a chart for plotly's buttons.
const TOOLBAR = 24;

const axis = {
  gridcolor: "#e9ecef",
  zeroline: false,
  tickfont: { size: 11, color: colors.grey },
  title: { font: { size: 13 }, standoff: 8 },
  exponentformat: "power",
  minexponent: 6,
};
const solidAxis = { ...axis, gridcolor: "#c9ced4" };
const template = {
  data: {
    bar: [{ textposition: "outside", textfont: { size: 11, shadow: "0 0 2px white, 0 0 2px white, 0 0 3px white, 0 0 3px white" }, cliponaxis: false }],
    scatter: [{ marker: { line: { width: 0 } } }],
  },
  layout: {
    font: { family: "Arial, Helvetica, sans-serif", color: colors.ink },
    hovermode: "closest",
    hoverlabel: { bgcolor: "white", font: { color: colors.ink }, align: "left" },
    barmode: "overlay",
    xaxis: axis,
    yaxis: axis,
    scene: {
      xaxis: solidAxis, yaxis: solidAxis, zaxis: solidAxis,
      aspectmode: "cube",
      camera: { eye: { x: 1.3, y: -1.6, z: 0.6 }, center: { x: 0, y: 0, z: -0.15 } },
    },
    legend: {
      orientation: "h", x: 0, xanchor: "left", xref: "container", yanchor: "top", yref: "container",
      maxheight: 2000, itemsizing: "constant", tracegroupgap: 0,
      title: { side: "top", font: { size: 12, weight: "bold" } },
    },
    coloraxis: {
      colorbar: {
        orientation: "h", x: 0, xanchor: "left", xpad: 0, y: 1, yanchor: "bottom", ypad: 10,
        len: 0.7, thickness: 10,
        outlinewidth: 0, tickfont: { size: 11 }, title: { side: "top", font: { size: 12 } },
      },
    },
  },
};
const touch = matchMedia("(pointer: coarse)").matches;
const config = {
  displaylogo: false,
  showTips: false,
  modeBarButtons: [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "resetScale2d", "toImage"]],
  doubleClick: "reset",
};

// Returns a copy with the pool's arrays in place, since plotly writes to what it is given.
const unpack = (part) =>
  JSON.parse(JSON.stringify(part), (_, value) =>
    value?.pooled === undefined ? value : structuredClone(pool[value.pooled]));

function draw(figure) {
  const view = figures[figure.dataset.index][figure.querySelector("select")?.selectedIndex ?? 0];
  const plot = figure.querySelector(".plot");
  const width = Math.max(plot.clientWidth, view.narrowest);
  const layout = unpack(view.layout);
  const margin = layout.margin;

  margin.t = TOOLBAR + (layout.coloraxis ? 72 : 0);
  if (layout.legend) {
    const columns = Math.max(1, Math.floor((width - 10) / (view.legend.width + 50)));
    layout.legend.entrywidth = view.legend.width + 4;
    margin.t = TOOLBAR + 16 + 19 * (Math.ceil(view.legend.entries / columns) + Boolean(layout.legend.title.text));
  }
  const shape = layout.scene ? 0.9 : (view.shape ?? Infinity);
  const height = Math.min(view.tallest, shape * (width - margin.l - margin.r)) + margin.t + margin.b;
  Object.assign(layout, { template, width, height, showlegend: Boolean(layout.legend) });
  if (layout.legend) layout.legend.y = 1 - TOOLBAR / height;
  // On a touch screen a drag has to scroll the page, until a tool is picked.
  if (touch && !layout.scene) layout.dragmode = false;

  figure.querySelector("h3").textContent = view.title;
  figure.querySelector("figcaption").textContent = view.notes;
  plot.dataset.width = plot.clientWidth;
  const traces = unpack([...view.traces, ...view.labels[Number(width >= wide)]]);
  for (const { marker } of traces) if (marker?.size && width < wide) marker.size *= 0.75;
  const buttons = layout.scene ? [["resetCameraDefault3d", "toImage"]] : config.modeBarButtons;
  return Plotly.react(plot, traces, layout, { ...config, modeBarButtons: buttons });
}

const all = [...document.querySelectorAll("figure")];
for (const figure of all) figure.querySelector("select")?.addEventListener("change", () => draw(figure));

(async () => {
  // One at a time, so that the page can be read while the later charts are drawn.
  for (const figure of all) {
    await draw(figure);
    await new Promise((resolve) => setTimeout(resolve));
  }
  document.body.classList.add("drawn");
  addEventListener("resize", () => {
    for (const figure of all) {
      const plot = figure.querySelector(".plot");
      if (plot.clientWidth && plot.clientWidth !== Number(plot.dataset.width)) draw(figure);
    }
  });
})();
