// Package sso signs people in through an OpenID Connect provider, with the authorization code flow and PKCE.
// It keeps nothing between the two steps of a sign-in, so each may reach another replica.
//
// This package is hookline's own: its API can change in any release.
package sso

import "github.com/hookline/hookline/internal/setting"

// Config says which provider to ask, and what to read from its answer.
type Config struct {
	Issuer       string
	ClientID     string
	ClientSecret setting.Secret
	// Scopes are asked for along with openid. With none, they are profile, email and, if the provider offers it, groups.
	Scopes []string
	// RolesClaim names the claim that lists a person's groups.
	RolesClaim string
	// NameClaim names the claim that a person is known by. If it is empty, that is their email, user name or subject.
	NameClaim string
	TLS       *setting.ClientTLS
}
