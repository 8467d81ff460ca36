// The browsable API. "Try it out" acts as whoever is signed in.
const api = document.getElementById("api");

SwaggerUIBundle({
  domNode: api,
  url: api.dataset.schema,
  deepLinking: true,
  defaultModelsExpandDepth: -1,
  tagsSorter: "alpha",
  requestInterceptor(request) {
    request.headers["X-CSRFToken"] = api.dataset.csrf;
    return request;
  },
});
