// Case, accents and the optional vowel marks of Hebrew and Arabic are ignored.
// Other scripts' marks are vowels, and must match.
const folded = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f\u0591-\u05bd\u0640\u064b-\u065f]/g, "")
    .replace(/[^ -~]/g, (letter) => PLAIN[letter] ?? letter)
    .replaceAll("ς", "σ")
    .normalize("NFC");

function read(item) {
  const sentences = [...item.querySelectorAll(".sentence")].map((own) => own.textContent);
  const text = folded(sentences.join("\n"));
  const wrong = JSON.parse(item.dataset.wrong ?? "[]");
  const id = item.querySelector(".id data")?.textContent ?? "";
  const names = [id, ...wrong.map((name) => name.slice(name.indexOf(" ") + 1))].map(folded);
  const words = new Set([...names, ...text.split(/[^\p{L}\p{N}\p{M}]+/u)]);
  return { item, text, wrong, words };
}

// `un` means that word if any row has it, and only otherwise a part of `lunes`.
// Scripts that leave out spaces or join their particles are always searched by parts.
function finder(term, rows) {
  const whole = (row) => row.words.has(term);
  const spaced = /^[\p{sc=Latn}\p{sc=Grek}\p{sc=Cyrl}\d_]+$/u.test(term);
  return spaced && rows.some(whole) ? whole : (row) => whole(row) || row.text.includes(term);
}

for (const box of document.querySelectorAll(".searchable")) {
  const [input, menu, output] = ["input", "select", "output"].map((tag) => box.querySelector(tag));
  const rows = [...box.querySelectorAll("li")].map(read);
  const filter = () => {
    const tests = folded(input.value).split(/\s+/).map((term) => finder(term, rows));
    if (menu?.value) tests.push((row) => row.wrong.includes(menu.value));
    for (const row of rows) row.item.hidden = !tests.every((test) => test(row));
    output.value = `${rows.filter((row) => !row.item.hidden).length} of ${rows.length}`;
  };
  box.addEventListener("input", filter);
  // After Back, a browser fills the box in again only once this script has run.
  for (const event of ["pageshow", "popstate"]) addEventListener(event, () => setTimeout(filter));
  for (const link of menu ? box.closest("article").querySelectorAll("[data-choice]") : []) {
    link.addEventListener("click", () => {
      [input.value, menu.value] = ["", link.dataset.choice];
      filter();
    });
  }
  filter();
}
