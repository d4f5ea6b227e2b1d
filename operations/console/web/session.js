// What the tabs of one browser share, and what a tab says when its session changes under it.

// Storage belongs to this origin alone, port included, and holds a session, never the token.
export const sessionKey = 'hookline.session';
const signedOutKey = 'hookline.signedOut';
const noteKey = 'hookline.note';

export const storedSession = () => localStorage.getItem(sessionKey);

/** wasSignedOut is true if the last session was ended on purpose, perhaps to let somebody else in. */
export const wasSignedOut = () => localStorage.getItem(signedOutKey) !== null;

export function storeSession(session) {
  localStorage.removeItem(signedOutKey);
  localStorage.setItem(sessionKey, session);
}

/** dropSession leaves alone a newer session that another tab has stored. */
export function dropSession(session, {signedOut = false} = {}) {
  if (storedSession() !== session) return;
  if (signedOut) localStorage.setItem(signedOutKey, 'true');
  localStorage.removeItem(sessionKey);
}

let restarting = false;

/** restart loads the page again, which drops all that it showed, and then shows the note. It never resolves, so its caller does nothing more. */
export function restart(note) {
  if (!restarting) {
    restarting = true;
    sessionStorage.setItem(noteKey, note);
    location.reload();
  }
  return new Promise(() => {});
}

/** takeNote returns, once, what restart was given. */
export function takeNote() {
  const note = sessionStorage.getItem(noteKey);
  sessionStorage.removeItem(noteKey);
  return note;
}
