// Swagger UI, from our own static files. It has its own dark theme, which follows ours.
(() => {
  const target = document.getElementById("api-reference");
  const system = matchMedia("(prefers-color-scheme: dark)");
  function followTheme() {
    const chosen = document.documentElement.dataset.theme;
    document.documentElement.classList.toggle("dark-mode", chosen ? chosen === "dark" : system.matches);
  }
  system.addEventListener("change", followTheme);
  document.addEventListener("themechange", followTheme);
  followTheme();

  SwaggerUIBundle({
    url: target.dataset.schema,
    domNode: target,
    validatorUrl: null,
    defaultModelsExpandDepth: -1,
    syntaxHighlight: false,
    requestInterceptor(request) {
      request.headers["X-CSRFToken"] = target.dataset.csrf;
      return request;
    },
  });
})();
