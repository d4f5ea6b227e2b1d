import {h, query} from './dom.js';

// Storage belongs to this origin alone, port included, and holds a session, never the token.
const key = 'hookline.session';

/** who is the signed-in operator, with the names of the sources and processors. */
export const who = {};

async function call(path, options) {
  let answer;
  try {
    answer = await fetch('api/' + path, {...options, headers: {'Content-Type': 'application/json', Authorization: 'Bearer ' + localStorage.getItem(key)}});
  } catch {
    throw new Error('hookline does not answer at this address. Is it still running?');
  }
  if (answer.ok) return answer;
  if (answer.status === 401 && path !== 'session') signOut();
  const problem = await answer.json().catch(() => ({detail: `${answer.status} ${answer.statusText}`}));
  const details = problem.errors?.map(e => `${e.location}: ${e.message}`).join('; ');
  throw Object.assign(new Error(details || problem.detail), {status: answer.status});
}

export const get = async (path, values) => (await call(path + query(values))).json();
export const getBlob = async (path, values) => (await call(path + query(values))).blob();
export const post = async (path, body = {}) => (await call(path, {method: 'POST', body: JSON.stringify(body)})).json();

export async function download(path, values) {
  const href = URL.createObjectURL(await (await call(path + query(values))).blob());
  h('a', {href, download: path}).click();
  URL.revokeObjectURL(href);
}

export const hasSession = () => localStorage.getItem(key) !== null;
export const signIn = async credentials => localStorage.setItem(key, (await post('session', credentials)).session);

export function signOut() {
  localStorage.removeItem(key);
  location.reload();
}
