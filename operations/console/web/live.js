// The "Live" sign goes by the age of what is on screen, so it is right whatever holds a refresh up:
// a request that hangs, an open dialog, an action under way or a computer that slept.

// A refresh may take this long before its page counts as behind.
const slack = 4000;

const age = ms => ms < 120_000 ? `${Math.round(ms / 1000)} s` : `${Math.round(ms / 60_000)} min`;

/** keepLiveSign keeps the sign in a page's head true until the signal ends. The page reports each refresh to what it returns. */
export function keepLiveSign(sign, every, signal) {
  let shownAt, partial = false, failed = false;

  function state() {
    if (!shownAt) return failed ? ['warn', 'Not live'] : ['waiting', 'Loading'];
    const elapsed = Date.now() - shownAt;
    if (failed || elapsed > every + slack) return ['warn', `Not live: updated ${age(elapsed)} ago`];
    return partial ? ['warn', 'Partly live'] : ['good', 'Live'];
  }

  function draw() {
    if (sign) [sign.dataset.state, sign.textContent] = state();
  }

  const timer = setInterval(draw, 1000);
  signal.addEventListener('abort', () => clearInterval(timer));
  document.addEventListener('visibilitychange', draw, {signal});
  draw();
  return {
    shown(data) {
      shownAt = Date.now();
      partial = Object.keys(data.missing ?? {}).length > 0;
      failed = false;
      draw();
    },
    failed() {
      failed = true;
      draw();
    },
  };
}
