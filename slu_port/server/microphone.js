// A recording is sent in the browser's own format, such as WebM, which the server decodes.
export async function record(signal, maxSeconds) {
  const stream = await openMicrophone();
  const recorder = new MediaRecorder(stream);
  const recorded = new Promise((resolve) => (recorder.ondataavailable = resolve));
  const stop = () => {
    recorder.stop();
    stream.getTracks().forEach((track) => track.stop());
  };
  recorder.start();
  setTimeout(stop, 1000 * maxSeconds);
  signal.addEventListener("abort", stop);
  if (signal.aborted) stop();
  signal.throwIfAborted();
  return { stop, file: recorded.then(withSound) };
}

async function openMicrophone() {
  if (!navigator.mediaDevices) {
    throw new Error("A browser records only on localhost or over HTTPS. Send a file instead.");
  }
  return navigator.mediaDevices.getUserMedia({ audio: true }).catch(() => {
    throw new Error("No microphone could be opened. Allow this page to use one, or send a file.");
  });
}

function withSound({ data }) {
  if (!data.size) throw new Error("Nothing was recorded. Press Record, speak, and then stop.");
  return data;
}
