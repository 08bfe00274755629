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

  on("change", "[data-autosubmit]", (_, event) => event.target.form.requestSubmit());

  on("dragenter", ".dropzone", (zone) => zone.classList.add("dragging"));
  on("dragleave", ".dropzone", (zone) => zone.classList.remove("dragging"));
  on("change", ".dropzone", (zone, event) => {
    const names = [...event.target.files].map((file) => file.name).join(", ");
    zone.classList.remove("dragging");
    zone.classList.toggle("filled", Boolean(names));
    zone.querySelector("[data-file-name]").textContent = names || "Drop a file here";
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

  document.addEventListener("htmx:afterRequest", (event) => {
    const aborted = event.detail.xhr.readyState === XMLHttpRequest.UNSENT;
    if (!aborted) document.getElementById("connection").hidden = Boolean(event.detail.successful);
  });

  const tab = document.querySelector(".tabs [aria-current]");
  if (tab) tab.parentElement.scrollLeft = tab.offsetLeft - innerWidth / 3;
  document.querySelector("[aria-invalid=true]")?.focus();
})();
