// Send the examples of the API's page.

for (const form of document.forms) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    const output = form.querySelector("pre");
    const token = document.getElementById("token").value.trim();
    try {
      const response = await fetch(`./${form.dataset.path}`, {
        method: "POST",
        headers: { "Content-Type": "application/json", Authorization: `Bearer ${token}` },
        body: form.elements.body.value,
      });
      output.textContent = `${response.status}\n${JSON.stringify(await response.json(), null, 2)}`;
    } catch (error) {
      output.textContent = error.message;
    }
  };
}
