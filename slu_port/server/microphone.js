// Browsers record in formats of their own, so a recording is decoded here and sent as WAV.
const RATE = 16000;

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
  return { stop, wav: recorded.then(({ data }) => asWav(data, maxSeconds)) };
}

async function openMicrophone() {
  if (!navigator.mediaDevices) {
    throw new Error("A browser records only on localhost or over HTTPS. Send a file instead.");
  }
  return navigator.mediaDevices.getUserMedia({ audio: true }).catch(() => {
    throw new Error("No microphone could be opened. Allow this page to use one, or send a file.");
  });
}

async function asWav(recording, maxSeconds) {
  const decoder = new OfflineAudioContext(1, 1, RATE);
  const sound = await decoder.decodeAudioData(await recording.arrayBuffer()).catch(() => {
    throw new Error("Nothing was recorded. Press Record, speak, and then stop.");
  });
  const samples = sound.getChannelData(0).subarray(0, maxSeconds * RATE);
  const numbers = (...values) => new Uint32Array(values);
  const [floats, mono, frameBytes, bits] = [3, 1, 4, 32];
  return new Blob([
    ...["RIFF", numbers(36 + samples.byteLength), "WAVEfmt ", numbers(16)],
    ...[new Uint16Array([floats, mono]), numbers(RATE, RATE * frameBytes)],
    ...[new Uint16Array([frameBytes, bits]), "data", numbers(samples.byteLength), samples],
  ]);
}
