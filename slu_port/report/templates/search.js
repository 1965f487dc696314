// Case and Latin accents are ignored. Other scripts' marks are vowels, and must match.
const folded = (text) =>
  text.toLowerCase().normalize("NFD").replace(/[\u0300-\u036f]/g, "").normalize("NFC");

function searchableText(item) {
  const labels = [...item.querySelectorAll("mark")].map((mark) => mark.dataset.label);
  return folded([item.textContent, item.title, ...labels].join(" "));
}

for (const box of document.querySelectorAll(".searchable")) {
  const [input, output] = [box.querySelector("input"), box.querySelector("output")];
  const items = [...box.querySelectorAll("li")];
  const texts = items.map(searchableText);
  const filter = () => {
    const words = folded(input.value).split(/\s+/);
    const matches = texts.map((text) => words.every((word) => text.includes(word)));
    items.forEach((item, index) => (item.hidden = !matches[index]));
    output.value = `${matches.filter(Boolean).length} of ${items.length}`;
  };
  input.addEventListener("input", filter);
  filter();
}
