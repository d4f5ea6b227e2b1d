import {h} from './dom.js';
import {bytes} from './format.js';

// A sign for anything quicker would only flicker.
const noticeable = 600;

/** showProgress shows, from when a request turns out to be slow, how long it has taken and how much has come. */
export function showProgress(label) {
  const began = Date.now();
  // A screen reader would read out every change of the count.
  const count = h('span.muted', {'aria-hidden': 'true'});
  const sign = h('.toast.accent.progress', h('span.spinner', {role: 'progressbar', 'aria-label': label}), h('span', `${label}: working…`), count);
  let received = 0;
  const timer = setInterval(() => {
    const seconds = `${Math.round((Date.now() - began) / 1000)} s`;
    count.textContent = received ? `${seconds} · ${bytes(received)}` : seconds;
    if (!sign.isConnected) document.getElementById('toasts').append(sign);
  }, noticeable);
  return {
    add(length) { received += length; },
    end() {
      clearInterval(timer);
      sign.remove();
    },
  };
}
