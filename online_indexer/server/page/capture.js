// Sound from the microphone, a tab or both. Errors carry a message for the user.

const UNPROCESSED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const MICROPHONE_TROUBLE = {
  NotAllowedError: "The microphone was refused. Allow it in this site’s settings, beside the address, and try again.",
  NotFoundError: "No microphone was found. Connect one and try again.",
  NotReadableError: "The microphone cannot be opened. Close any program that is using it and try again.",
};

async function microphone(besideTab) {
  try {
    // Beside a tab, the loudspeakers would bring each voice in a second time.
    return await navigator.mediaDevices.getUserMedia({ audio: { ...UNPROCESSED, echoCancellation: besideTab } });
  } catch (error) {
    throw new Error(MICROPHONE_TROUBLE[error.name] ?? `The microphone cannot be used (${error.message}).`);
  }
}

async function tab() {
  try {
    return await navigator.mediaDevices.getDisplayMedia({ video: true, audio: UNPROCESSED });
  } catch {
    throw new Error("Nothing was shared. Try again, and choose the tab of the call.");
  }
}

// Firefox and Safari can share a picture, but no sound. They also lack this constraint, which is about a tab's sound.
export const canShareTabAudio = Boolean(
  navigator.mediaDevices?.getDisplayMedia &&
    navigator.mediaDevices.getSupportedConstraints().suppressLocalAudioPlayback,
);

// Resolves to the sample rate, the number of channels and a function that stops it all. Each source is a channel, and
// the microphone comes first. If one goes away, `onLoss` gets its name and whether another is left.
export async function capture({ useTab, useMicrophone }, onFrame, onLoss) {
  if (!navigator.mediaDevices) throw new Error("The browser gives sound only to a page at localhost or over HTTPS.");
  const streams = [];
  const context = new AudioContext();
  const stop = () => {
    for (const stream of streams) for (const track of stream.getTracks()) track.stop();
    if (context.state !== "closed") context.close();
  };
  try {
    if (useTab) streams.push(await tab());
    if (useTab && !streams[0].getAudioTracks().length) {
      throw new Error("What was shared has no sound. Choose a tab, and turn on “Also share tab audio”.");
    }
    if (useMicrophone) streams.unshift(await microphone(useTab));
    await context.audioWorklet.addModule(new URL("worklet.js", import.meta.url));
    const inputs = { numberOfInputs: streams.length, channelCount: 1, channelCountMode: "explicit" };
    const frames = new AudioWorkletNode(context, "frames", inputs);
    let left = streams.length;
    streams.forEach((stream, channel) => {
      context.createMediaStreamSource(stream).connect(frames, 0, channel);
      stream.getAudioTracks()[0].onended = () => onLoss(useMicrophone && !channel ? "microphone" : "tab", --left > 0);
    });
    frames.connect(context.destination); // it plays silence, but some browsers run only what is connected
    await context.resume();
    frames.port.onmessage = ({ data }) => context.state === "closed" || onFrame(data);
  } catch (error) {
    stop();
    throw error;
  }
  return { rate: context.sampleRate, channels: streams.length, stop };
}
