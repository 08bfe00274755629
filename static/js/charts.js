// Draws each figure.chart from its data-figure. Plotly is large, so it loads only when a plot comes into view.
(() => {
  const source = document.currentScript.dataset.plotly;
  // Plotly's bundle adds an inline stylesheet for maps unless an element has this id. We draw no maps.
  const MAP_STYLES_ID = "17ae9e42e4fa3e7c06fe95ec91b1119e5a4c05dc79afabe050bbaba88da47580";
  const CONFIG = { displayModeBar: false, showSendToCloud: false, showTips: false };
  const AXIS = {
    automargin: true,
    fixedrange: true,
    ticklabelstandoff: 5,
    gridcolor: "var(--line)",
    linecolor: "var(--line)",
    zerolinecolor: "var(--line-strong)",
    title: { standoff: 10, font: { size: 12 } },
  };
  const THEME = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "var(--muted)" },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    colorway: [1, 2, 3, 4, 5, 6, 7, 8].map((n) => `var(--series-${n})`),
    margin: { l: 8, r: 16, t: 12, b: 8 },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", traceorder: "normal" },
    hoverlabel: { bgcolor: "var(--surface)", bordercolor: "var(--line-strong)", font: { color: "var(--ink)" } },
    xaxis: AXIS,
    yaxis: AXIS,
  };

  let loading;
  function plotly() {
    loading ??= new Promise((onload, onerror) => {
      document.head.append(
        Object.assign(document.createElement("template"), { id: MAP_STYLES_ID }),
        Object.assign(document.createElement("script"), { src: source, onload, onerror }),
      );
    });
    return loading;
  }

  // Plotly cannot read CSS variables, so each is replaced by the colour that it has in the current theme.
  function themed(json, probe) {
    const colours = {};
    return JSON.parse(json, (key, value) => {
      if (!key.includes("color") && Number.isNaN(Number(key))) return value;
      if (typeof value !== "string" || !/^var\(--[\w-]+\)$/.test(value)) return value;
      probe.style.color = value;
      return (colours[value] ??= getComputedStyle(probe).color);
    });
  }

  async function draw(plot) {
    await plotly();
    if (!plot.clientWidth) return;
    const { data, layout } = themed(plot.dataset.figure, plot);
    const template = { layout: themed(JSON.stringify(THEME), plot) };
    await Plotly.react(plot, data, { ...layout, template, width: plot.clientWidth }, CONFIG);
    plot.dataset.drawn = plot.clientWidth;
  }

  const resized = new ResizeObserver((entries) => {
    for (const { target } of entries) if (Number(target.dataset.drawn) !== target.clientWidth) draw(target);
  });
  const seen = new IntersectionObserver(
    (entries) => entries.filter((entry) => entry.isIntersecting).forEach(({ target }) => resized.observe(target)),
    { rootMargin: "1500px" },
  );

  function watch() {
    for (const plot of document.querySelectorAll(".plot:not([style])")) {
      plot.style.height = `${JSON.parse(plot.dataset.figure).layout.height}px`;
      seen.observe(plot);
    }
  }

  const redraw = () => document.querySelectorAll(".plot[data-drawn]").forEach(draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  document.addEventListener("themechange", redraw);
  document.addEventListener("htmx:load", watch);
})();
