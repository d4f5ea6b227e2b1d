package doctor

import "context"

// signIn only warns, since events flow without the identity provider, and tokens and sessions still work.
func (e *checker) signIn(ctx context.Context) ([]Finding, error) {
	if e.IdentityProvider == nil {
		return nil, nil
	}
	var findings []Finding
	if err := e.IdentityProvider.Check(ctx); err != nil {
		findings = append(findings, newFinding(Warn, "%v", err).
			withFix("nobody can sign in through it, but tokens and open sessions work. Check admin.oidc.issuer, which must match to the last slash"))
	}
	return orOK(findings, "the identity provider answers"), nil
}
