import {h, query} from './dom.js';
import {sentence} from './format.js';
import {showProgress} from './progress.js';
import {dropSession, restart, sessionKey, storedSession, storeSession, wasSignedOut} from './session.js';

/** who is the signed-in person, with their role and the names of the sources and processors. */
export const who = {};

/** seesPayloads is true if the role may see payloads, headers and answers, search in them and export. */
export const seesPayloads = () => who.role !== 'viewer';

// These are the seconds of silence after which a request is given up. The server ends a read after 20, and
// says why. An action may wait for Kafka twice, for 30 each time. A download goes on while bytes come.
// An erasure searches every payload, and its answer is the receipt.
const patience = {read: 25, action: 90, erasure: 1800};

function patienceFor(path, acts) {
  if (!acts) return patience.read;
  return path === 'erasures' ? patience.erasure : patience.action;
}

const notDone = 'The action was not done.';
const perhapsDone = 'The action may have been done all the same: look under Activity before you try again.';

/** exchange sends a request, and reads the whole answer. It throws if the server is silent for too long, at any point. */
async function exchange(path, options, seconds, progress) {
  const silence = new AbortController();
  let timer;
  function rearm() {
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(), seconds * 1000);
  }
  const count = new TransformStream({transform(chunk, stream) {
    rearm();
    progress?.add(chunk.length);
    stream.enqueue(chunk);
  }});
  let answer;
  rearm();
  try {
    answer = await fetch('api/' + path, {...options, signal: silence.signal});
    return [answer, await new Response(answer.body?.pipeThrough(count), {headers: answer.headers}).blob()];
  } catch {
    if (silence.signal.aborted) throw new Error(`No answer came from hookline for ${seconds} seconds.`);
    throw new Error(answer ? 'The answer broke off before its end.' : 'hookline does not answer at this address. Is it still running?');
  } finally {
    clearTimeout(timer);
  }
}

async function refusal(answer, body) {
  const problem = await body.text().then(JSON.parse).catch(() => ({detail: `${answer.status} ${answer.statusText}`}));
  const details = problem.errors?.map(e => `${e.location}: ${e.message}`).join('; ');
  return Object.assign(new Error(details || problem.detail), {status: answer.status});
}

/** send throws a refusal, and shows progress under the label if there is one. It returns the answer and its body. */
async function send(path, {method = 'GET', body, headers, label, seconds = patience.read, keepalive}) {
  const progress = label ? showProgress(label) : null;
  const options = {method, body: body && JSON.stringify(body), headers: {'Content-Type': 'application/json', ...headers}, keepalive};
  const [answer, blob] = await exchange(path, options, seconds, progress).finally(() => progress?.end());
  if (!answer.ok) throw Object.assign(await refusal(answer, blob), {role: answer.headers.get('Hookline-Role')});
  return [answer, blob];
}

let actionsUnderWay = 0;
let signingOut = false;

/** leave restarts the page for a reason, and says what became of the user's action. */
function leave(reason, refusedAction) {
  // A refresh that finds the session gone must not cut the sign-out short.
  if (signingOut) return new Promise(() => {});
  let outcome = '';
  if (actionsUnderWay > 0) outcome = 'An action was under way: Activity shows whether it was done.';
  else if (refusedAction || document.querySelector('dialog[open]')) outcome = notDone;
  return restart(`${reason} ${outcome}`.trim());
}

const roleHasChanged = role => who.role && role && role !== who.role;

/** call sends a request as the person whom this tab shows. If the session is no longer theirs, it restarts the page and never resolves. */
async function call(path, {method = 'GET', body} = {}) {
  const session = storedSession();
  const acts = method !== 'GET';
  const button = document.querySelector('button[aria-busy]');
  const label = button?.innerText.replace('…', '').trim() || (acts ? 'Your request' : '');
  const headers = {Authorization: 'Bearer ' + session, 'Hookline-User': encodeURIComponent(who.name ?? '')};
  if (!session) return leave('Your session has ended.', label);
  try {
    if (acts) actionsUnderWay++;
    const [answer, blob] = await send(path, {method, body, headers, label, seconds: patienceFor(path, acts)})
      .finally(() => { if (acts) actionsUnderWay--; });
    const role = answer.headers.get('Hookline-Role');
    // After an action, its result is shown first, and the next read finds the change.
    return !acts && roleHasChanged(role) ? leave(`Your role is now ${role}.`, label) : blob;
  } catch (error) {
    if (error.status === 401) {
      dropSession(session);
      return leave(error.message.startsWith('your session') ? sentence(error.message) + '.' : 'Your session has ended.', label);
    }
    if (error.status === 412) return leave(`Somebody else has signed in, in another tab, so this tab is no longer signed in as ${who.name}.`, label);
    if (error.status === 403 && roleHasChanged(error.role)) return leave(`Your role is now ${error.role}.`, label);
    // A proxy's 502 or 504 says as little about the action as silence does.
    if (acts && [undefined, 502, 504].includes(error.status)) error.message += ' ' + perhapsDone;
    throw error;
  }
}

const parsed = async blob => JSON.parse(await blob.text());

export const getBlob = (path, values) => call(path + query(values));
export const get = async (path, values) => parsed(await getBlob(path, values));
export const post = async (path, body = {}) => parsed(await call(path, {method: 'POST', body}));
export const put = async (path, body) => parsed(await call(path, {method: 'PUT', body}));
export const remove = async path => parsed(await call(path, {method: 'DELETE'}));

export async function download(path, values) {
  const href = URL.createObjectURL(await getBlob(path, values));
  h('a', {href, download: path}).click();
  URL.revokeObjectURL(href);
}

/** askUnsigned is for the requests that come before a session. */
export async function askUnsigned(path, body) {
  const [, blob] = await send(path, body ? {method: 'POST', body, label: 'Sign in'} : {});
  return parsed(blob);
}

export const signIn = async credentials => storeSession((await askUnsigned('session', credentials)).session);

/** signOut clears the browser first, so that no outage can keep somebody signed in at a shared desk. */
export async function signOut() {
  const session = storedSession();
  signingOut = true;
  dropSession(session, {signedOut: true});
  document.getElementById('app').replaceChildren();
  try {
    await send('session', {method: 'DELETE', headers: {Authorization: 'Bearer ' + session}, label: 'Sign out', keepalive: true});
  } catch (error) {
    if (error.status !== 401) return restart(`You have signed out of this browser, but the server has not confirmed it. ${sentence(error.message)}`);
  }
  return restart('You have signed out.');
}

addEventListener('storage', event => {
  if (event.key !== sessionKey && event.key !== null) return;
  if (!who.name) {
    if (storedSession()) restart('');
  } else if (!storedSession()) {
    leave(wasSignedOut() ? 'Your session has ended, because you signed out in another tab.' : 'Your session has ended.');
  } else {
    // The server says whether the new session is the same person's. If it does not answer now, it refuses the next request.
    get('session').catch(() => {});
  }
});
