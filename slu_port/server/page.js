// Text reaches the page only as text nodes, so nothing that is typed can become markup.
const find = (selector) => document.querySelector(selector);
const [picker, input] = [find("select"), find("input")];
const { models } = await (await fetch("health")).json();
const percent = (share) => (share == null ? "" : ` ${Math.round(100 * share)}%`);
let newest = 0;

function highlight(words, span) {
  const [mark, label] = [document.createElement("mark"), document.createElement("bdi")];
  const hue = [...span.label].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 360, 0);
  mark.style.setProperty("--hue", hue);
  label.append(span.label, span.value ? ` = ${span.value}` : "", percent(span.confidence));
  mark.append(words, label);
  return mark;
}

function pieces({ text, spans }) {
  const points = [...text]; // offsets count code points, and string indices do not
  const cut = (start, end) => points.slice(start, end).join("");
  const marked = spans.flatMap((span, index) => [
    cut(spans[index - 1]?.end, span.start),
    highlight(cut(span.start, span.end), span),
  ]);
  return [...marked, cut(spans.at(-1)?.end)];
}

function show(model, answer) {
  const intent = answer.intent ? answer.intent + percent(answer.intent_confidence) : "";
  find("#verdict").textContent = answer.off_topic ? "Off topic; the nearest response:" : intent;
  find("#sentence").lang = model.language;
  find("#sentence").replaceChildren(...(answer.spans ? pieces(answer) : [answer.response]));
  find("#route").textContent = `POST ${model.endpoints[0]}`;
  find("pre").textContent = JSON.stringify(answer, null, 2);
}

async function ask(model, text) {
  try {
    const body = JSON.stringify({ text });
    return await (await fetch(`.${model.endpoints[0]}`, { method: "POST", body })).json();
  } catch {
    return { detail: "The server did not answer; check that it is still running." };
  }
}

async function submit(event) {
  event.preventDefault();
  const [model, turn] = [models[picker.selectedIndex], ++newest];
  const answer = await ask(model, input.value);
  if (turn !== newest) return;
  find("#problem").textContent = answer.detail ?? "";
  find("#answer").hidden = "detail" in answer;
  if (!("detail" in answer)) show(model, answer);
}

picker.append(...models.map((model) => new Option(`${model.language} · ${model.kind}`)));
find("form").addEventListener("submit", submit);
