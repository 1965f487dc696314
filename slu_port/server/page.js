// Text reaches the page only as text nodes, so nothing that is typed can become markup.
import { record } from "./microphone.js";

const TEXT_SECONDS = 10;
const AUDIO_SECONDS = 120; // the first recording also loads the recognizer
const MAX_OTHERS = 3;

const find = (selector) => document.querySelector(selector);
const [picker, input, recordButton] = ["select", "#text", "#record"].map(find);
const percent = (share) => (share == null ? "" : ` ${Math.round(100 * share)}%`);
const count = (number) => number.toLocaleString("en");
const audioRoute = (model) => model?.endpoints.find((path) => path.endsWith("/audio"));
const chosen = () => health?.models.find((model) => model.endpoints[0] === picker.value);

let health = null;
let turn = new AbortController();
let stopRecording = null;

// Showing an answer

function highlight(words, span) {
  const [mark, label] = [document.createElement("mark"), document.createElement("bdi")];
  const hue = [...span.label].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 360, 0);
  const kinds = ["role", "group"].filter((kind) => span[kind]).map((kind) => `${kind} ${span[kind]}`);
  mark.style.setProperty("--hue", hue);
  label.append(span.label, kinds.length ? ` (${kinds.join(", ")})` : "");
  label.append(span.value == null ? "" : ` = ${span.value}`);
  const guessed = span.value == null && span.nearest_value != null;
  label.append(guessed ? ` (no value; it resembles ${span.nearest_value})` : "");
  label.append(span.confidence == null ? "" : ` ·${percent(span.confidence)}`);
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

function showParse(answer) {
  const others = (answer.intent_ranking ?? [])
    .filter((other) => other.intent !== answer.intent && other.confidence >= 0.01)
    .slice(0, MAX_OTHERS)
    .map((other) => other.intent + percent(other.confidence));
  const guess = answer.intent && answer.intent + percent(answer.intent_confidence);
  find("#off-topic").textContent = answer.off_topic
    ? "Off topic: this is unlike what the model was trained on. Its nearest guess follows."
    : "";
  find("#verdict").textContent = guess ?? "";
  find("#sentence").replaceChildren(...pieces(answer));
  find("#others").textContent = others.length ? `Other likely intents: ${others.join(", ")}` : "";
}

function showReply(answer) {
  const withheld = answer.reply ? "the character gives its fallback" : "the character says nothing";
  find("#off-topic").textContent = answer.off_topic ? `Off topic: ${withheld}.` : "";
  find("#verdict").textContent = answer.question;
  find("#sentence").textContent = answer.reply ?? "";
  find("#others").textContent = answer.off_topic ? `The nearest response: ${answer.response}` : "";
}

function show(model, route, answer) {
  (answer.spans ? showParse : showReply)(answer);
  find("#sentence").lang = model.language;
  find("#route").textContent = `POST ${route}`;
  find("pre").textContent = JSON.stringify(answer, null, 2);
  find("#answer").hidden = false;
}

// Asking the server

async function call(route, signal, seconds, body) {
  const limit = AbortSignal.timeout(1000 * seconds);
  const options = { method: body ? "POST" : "GET", body, signal: AbortSignal.any([signal, limit]) };
  const response = await fetch(`.${route}`, options).catch(() => null);
  const answer = await response?.json().catch(() => null);
  signal.throwIfAborted();
  if (response?.ok && answer) return answer;
  if (typeof answer?.detail === "string") throw new Error(`The server refused: ${answer.detail}.`);
  if (limit.aborted) throw new Error(`The server did not answer in ${seconds} seconds. Try again.`);
  if (response) throw new Error(`The server failed with status ${response.status}. Try again.`);
  throw new Error("The server did not answer. Check that it is running, then try again.");
}

// The server may have been restarted with other models, so every turn starts by asking.
async function currentModel(signal) {
  const wanted = chosen();
  health = await call("/health", signal, TEXT_SECONDS);
  const title = (model) => `${model.language} · ${model.kind}`;
  const options = health.models.map((model) => new Option(title(model), model.endpoints[0]));
  picker.replaceChildren(...options);
  picker.selectedIndex = Math.max(0, options.findIndex((one) => one.value === wanted?.endpoints[0]));
  picker.hidden = false;
  find("#voice").hidden = !audioRoute(chosen());
  if (wanted && title(wanted) !== title(chosen())) {
    throw new Error(
      `The server no longer has the model ${title(wanted)}. Send again to ask ${title(chosen())}.`,
    );
  }
  return chosen();
}

// A turn ends the one before it, so that no earlier answer can pass for the current one.
async function takeTurn(work) {
  turn.abort();
  const { signal } = (turn = new AbortController());
  find("#answer").hidden = true;
  find("#problem").textContent = "";
  find("#status").textContent = "Waiting for the server…";
  try {
    await work(signal);
  } catch (error) {
    if (!signal.aborted) find("#problem").textContent = error.message;
  }
  if (!signal.aborted) find("#status").textContent = "";
}

async function sendText(signal) {
  const [text, length] = [input.value, [...input.value].length];
  if (!/[^\s\p{Cf}]/u.test(text)) throw new Error("Type a sentence first.");
  const model = await currentModel(signal);
  if (length > health.max_characters) {
    throw new Error(
      `That is ${count(length)} characters, and the limit is ${count(health.max_characters)}. ` +
        "Send one sentence at a time.",
    );
  }
  const route = model.endpoints[0];
  show(model, route, await call(route, signal, TEXT_SECONDS, JSON.stringify({ text })));
}

async function sendAudio(signal, audio) {
  find("#status").textContent = "Recognising the speech…";
  const model = await currentModel(signal);
  const route = audioRoute(model);
  if (!route) throw new Error("This model no longer takes audio. Type a sentence instead.");
  if (audio.size > health.max_audio_bytes) {
    const megabytes = Math.floor(health.max_audio_bytes / 1e6);
    throw new Error(`That file is over ${megabytes} MB. Send a recording of one utterance.`);
  }
  const answer = await call(route, signal, AUDIO_SECONDS, audio);
  if (answer.fault) throw new Error(`Not understood: ${answer.error.replace("recording: ", "")}.`);
  show(model, route, answer);
}

async function sendRecording(signal) {
  find("#status").textContent = "Waiting for the microphone…";
  const seconds = health.max_audio_seconds - 1; // a timer may be late, and more is refused
  const recording = await record(signal, seconds);
  find("#status").textContent = `Recording, for up to ${seconds} seconds…`;
  offerStop(recording.stop);
  const audio = await recording.file.finally(() => offerStop(null));
  signal.throwIfAborted();
  await sendAudio(signal, audio);
}

function offerStop(stop) {
  stopRecording = stop;
  recordButton.textContent = stop ? "Stop and send" : "Record";
  recordButton.classList.toggle("on", Boolean(stop));
}

find("form").addEventListener("submit", () => takeTurn(sendText));
picker.addEventListener("change", () => takeTurn(currentModel));
recordButton.addEventListener("click", () =>
  stopRecording ? stopRecording() : takeTurn(sendRecording),
);
find("#file").addEventListener("change", ({ target }) => {
  const [file] = target.files;
  target.value = ""; // so that the same file can be sent again
  if (file) takeTurn((signal) => sendAudio(signal, file));
});
takeTurn(currentModel);
