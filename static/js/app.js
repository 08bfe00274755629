// Small behaviours that pages opt into by class or data attribute.
(() => {
  function on(type, selector, handle) {
    document.addEventListener(type, (event) => {
      const element = event.target.closest?.(selector);
      if (element) handle(element, event);
    });
  }

  on("click", "[data-toggle-theme]", () => {
    const root = document.documentElement;
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = dark ? "light" : "dark";
    document.cookie = `theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=lax`;
    document.dispatchEvent(new Event("themechange"));
  });

  on("click", "[data-copy]", async (button) => {
    const source = document.getElementById(button.dataset.copy);
    getSelection().selectAllChildren(source);
    // The clipboard is there only over HTTPS or on loopback; elsewhere the text is left selected.
    await navigator.clipboard?.writeText(source.textContent);
    button.textContent = navigator.clipboard ? "Copied" : "Selected";
  });

  on("click", "[data-tick-all]", (button) => {
    const boxes = [...document.getElementById(button.dataset.tickAll).querySelectorAll("[type=checkbox]")];
    const ticked = boxes.every((box) => box.checked);
    for (const box of boxes) box.checked = !ticked;
  });

  on("change", "[data-autosubmit]", (_, event) => event.target.form.requestSubmit());

  on("dragenter", ".dropzone", (zone) => zone.classList.add("dragging"));
  on("dragleave", ".dropzone", (zone) => zone.classList.remove("dragging"));
  on("change", ".dropzone", (zone, event) => {
    const names = [...event.target.files].map((file) => file.name).join(", ");
    zone.classList.remove("dragging");
    zone.classList.toggle("filled", Boolean(names));
    zone.querySelector("[data-file-name]").textContent = names || "Drop a file here";
    zone.querySelector("[data-file-hint]").textContent = names ? "Click to choose another" : "or click to choose one";
  });

  on("click", ".menu > summary", (summary) => {
    summary.parentElement.classList.toggle("opens-right", summary.getBoundingClientRect().right < innerWidth / 2);
  });
  document.addEventListener("click", (event) => {
    for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(event.target);
  });
  on("keydown", ".menu[open]", (menu, event) => {
    if (event.key !== "Escape") return;
    menu.open = false;
    menu.querySelector("summary").focus();
  });

  // A table or listing that scrolls must be reachable by keyboard.
  const scrollers = new ResizeObserver((entries) => {
    for (const { target } of entries) {
      if (target.scrollWidth > target.clientWidth || target.scrollHeight > target.clientHeight) target.tabIndex = 0;
    }
  });
  document.addEventListener("htmx:load", () => {
    document.querySelectorAll(".table-wrap, pre").forEach((element) => scrollers.observe(element));
  });

  // A request in the background that fails, or finds the session over, says so and leaves what was typed alone.
  const connection = document.getElementById("connection");
  document.addEventListener("htmx:sendError", () => (connection.hidden = false));
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    const signedOut = new URL(detail.xhr.responseURL).pathname === connection.dataset.login;
    if (signedOut) detail.shouldSwap = false;
    connection.hidden = !signedOut && !detail.isError;
  });

  // A double click sends a form once. An upload stays busy until its answer comes.
  on("submit", "form[method=post]", (form, event) => {
    if (event.defaultPrevented) return;
    if (form.ariaBusy) return event.preventDefault();
    const done = () => (form.ariaBusy = null);
    form.ariaBusy = "true";
    addEventListener("pageshow", done, { once: true });
    if (form.enctype !== "multipart/form-data") setTimeout(done, 1500);
  });

  const tab = document.querySelector(".tabs [aria-current]");
  if (tab) tab.parentElement.scrollLeft = tab.offsetLeft - innerWidth / 3;
  document.querySelector("[aria-invalid=true]")?.focus();
})();
