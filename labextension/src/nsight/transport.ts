import { request } from '../api';

export type Transport = 'webrtc' | 'websocket';

interface Relay {
  transports: Transport[];
  ice: RTCConfiguration | null;
}

const RELAY_PATIENCE_MS = 5000;
const NEEDS_HTTPS =
  'Without a relay, browsers show Nsight only over HTTPS. Ask the operator to turn HTTPS on.';

/** List the ways that this browser can get a picture, best first. Throws if there is none. */
export async function usableTransports(): Promise<Transport[]> {
  const { transports, ice } = await request<Relay>('GET', 'relay');
  const relayed = ice === null || (await reaches(ice));
  const usable = transports.filter(each =>
    each === 'webrtc' ? relayed : window.isSecureContext
  );
  if (usable.length === 0) {
    const where = ice?.iceServers?.[0].urls.toString();
    throw new Error(
      where
        ? `Your browser can't reach the relay that carries the picture (${where}). ` +
            'Try another network, or ask the operator to open that port.'
        : NEEDS_HTTPS
    );
  }
  return usable;
}

/** Check that the TURN server answers and accepts our credential. */
async function reaches(ice: RTCConfiguration): Promise<boolean> {
  if (!('RTCPeerConnection' in window)) {
    return false;
  }
  const peer = new RTCPeerConnection(ice);
  try {
    return await new Promise<boolean>((resolve, reject) => {
      peer.onicecandidate = ({ candidate }) => resolve(!!candidate?.candidate);
      setTimeout(() => resolve(false), RELAY_PATIENCE_MS);
      peer.createDataChannel('probe');
      peer.setLocalDescription().catch(reject);
    });
  } finally {
    peer.close();
  }
}
