package schemas

import "time"

// ControlSignOut is followed by the ID of a console session. Its keys hold a [SignOut].
const ControlSignOut = "signed-out/"

// SignOut ends a session before its time.
type SignOut struct {
	// Until is when the session would have expired. The record is deleted after that.
	Until time.Time `json:"until"`
}
