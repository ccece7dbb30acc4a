SwaggerUIBundle({ url: "openapi.json", dom_id: "#api", validatorUrl: null }); // the validator is another site
