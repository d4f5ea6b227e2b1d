import {askUnsigned, signIn} from './api.js';
import {h} from './dom.js';
import {wasSignedOut} from './session.js';
import {button, field, prose} from './ui.js';

// What a sign-in at the identity provider needs when it comes back. Only the tab that began it can read this.
const pendingKey = 'hookline.signIn';

const redirectURI = () => location.origin + location.pathname;

export const brand = () => h('.brand', h('img', {src: 'logo.svg', alt: '', width: 28, height: 28}), 'hookline');

async function goToProvider() {
  const {url, state, verifier} = await askUnsigned('session/oidc', {redirect_uri: redirectURI(), ask_again: wasSignedOut()});
  sessionStorage.setItem(pendingKey, JSON.stringify({state, verifier, page: location.hash}));
  location.assign(url);
}

async function returnFromProvider(answer) {
  const pending = JSON.parse(sessionStorage.getItem(pendingKey));
  sessionStorage.removeItem(pendingKey);
  history.replaceState(null, '', location.pathname + (pending?.page ?? ''));
  // Anybody can write a link with a code or an error of their own.
  if (pending?.state !== answer.get('state')) throw new Error('That sign-in did not begin in this tab. Sign in again.');
  if (answer.has('error')) throw new Error(`The identity provider did not sign you in: ${answer.get('error_description') ?? answer.get('error')}`);
  await signIn({oidc: {code: answer.get('code'), verifier: pending.verifier, redirect_uri: redirectURI()}});
}

export const linkCode = () => new URLSearchParams(location.hash.slice(1)).get('code');

/** signInFromAddress uses what dev's link or the identity provider has put in the address, and removes it from there. */
export async function signInFromAddress() {
  const [code, answer] = [linkCode(), new URLSearchParams(location.search)];
  if (code) {
    history.replaceState(null, '', location.pathname);
    await signIn({code});
  } else if (answer.has('state')) {
    await returnFromProvider(answer);
  }
}

/** showSignIn resolves when a token has signed somebody in. */
export async function showSignIn(parent, note) {
  const methods = await askUnsigned('session/methods').catch(() => ({token: true}));
  const {promise, resolve} = Promise.withResolvers();
  const problem = h('p.problem', {role: 'alert', hidden: !note}, prose(note ?? ''));
  function showProblem(error) {
    problem.replaceChildren(h('span', prose(error.message)));
    problem.hidden = false;
  }
  function useToken(event) {
    event.preventDefault();
    const token = event.target.token.value.trim();
    event.target.reset();
    signIn({token}).then(resolve, showProblem);
  }
  parent.replaceChildren(h('main.sign-in', h('form.card', {onsubmit: useToken}, brand(), h('h1', 'Sign in to the console'), problem,
    methods.oidc && button('primary', 'Sign in with single sign-on', () => goToProvider().catch(showProblem)),
    (methods.token || !methods.oidc) && [
      field(methods.oidc ? 'Or with a token' : 'Token', h('input', {type: 'password', name: 'token', required: true, autocomplete: 'current-password'})),
      h(methods.oidc ? 'button' : 'button.primary', {type: 'submit'}, 'Sign in'),
      !methods.oidc && h('p.muted', 'It is ', h('code', 'admin.token'), ' in the config. ', h('code', 'hookline dev'), ' also prints a link that signs you in.'),
    ])));
  parent.querySelector('button, input').focus();
  return promise;
}
