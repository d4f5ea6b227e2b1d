package console

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/hookline/hookline/schemas"
)

// AccessRole says how much a person or a token may see and do.
type AccessRole string

// The roles. Each may do all that those before it may.
const (
	// RoleViewer sees counts, IDs and outcomes, and no payload, header or answer.
	RoleViewer AccessRole = "viewer"
	// RoleSupport also sees payloads, headers and answers, less what is redacted.
	RoleSupport AccessRole = "support"
	// RoleOperator can also act.
	RoleOperator AccessRole = "operator"
)

var accessRoles = []AccessRole{RoleViewer, RoleSupport, RoleOperator}

// includes reports whether r may do all that other may. An unknown role includes no known one.
func (r AccessRole) includes(other AccessRole) bool {
	return slices.Index(accessRoles, r) >= slices.Index(accessRoles, other)
}

// permission is what a route asks of its caller. A route cannot be added without one.
type permission struct {
	// role is the least that may call the route.
	role AccessRole
	// recorded, if set, is the kind of change that records a call by someone who may see payloads.
	recorded schemas.ChangeKind
}

var (
	// public needs no sign-in.
	public = permission{}
	// view is for a JSON answer that any role may have. A viewer's copy lacks the fields that [isPrivate] names.
	view = permission{role: RoleViewer}
	// viewPayload is view, for an answer that has an event's payload.
	viewPayload = permission{role: RoleViewer, recorded: schemas.ChangeReadPayload}
	// downloadPayload is for an answer that is a payload.
	downloadPayload = permission{role: RoleSupport, recorded: schemas.ChangeReadPayload}
	// export is for a file of many rows.
	export = permission{role: RoleSupport, recorded: schemas.ChangeExport}
	// streamEvents is for `hookline listen`.
	streamEvents = permission{role: RoleSupport, recorded: schemas.ChangeListen}
	// operate is for anything that changes the pipeline, and for its dry run.
	operate = permission{role: RoleOperator}
)

// roleExtension names, in the OpenAPI file, the least role that may call an operation.
const roleExtension = "x-role"

// require returns op, guarded by the permission.
func (c *Console) require(needs permission, op huma.Operation) huma.Operation {
	if needs == public {
		op.Security = []map[string][]string{{}}
		c.publicRoutes = append(c.publicRoutes, op.Method+" "+op.Path)
		return op
	}
	op.Extensions = map[string]any{roleExtension: needs.role}
	op.Middlewares = append(op.Middlewares, func(ctx huma.Context, next func(huma.Context)) {
		request, w := humago.Unwrap(ctx)
		if err := needs.check(operator(ctx.Context()), request); err != nil {
			c.metrics.refusals.WithLabelValues("role").Inc()
			refuse(w, http.StatusForbidden, err.Error())
			return
		}
		next(huma.WithValue(ctx, queryKey{}, request.URL.Query()))
	})
	return op
}

// privateSearches are the parameters that search payloads or answers. With them, a viewer could spell out what is hidden.
var privateSearches = []string{"error", "mentions"}

func (p permission) check(who Operator, request *http.Request) error {
	if !who.Role.includes(p.role) {
		return lacksRole(who, "this", p.role)
	}
	if who.seesPayloads() {
		return nil
	}
	for _, name := range privateSearches {
		if slices.ContainsFunc(request.URL.Query()[name], func(value string) bool { return value != "" }) {
			return lacksRole(who, "a search by "+name, RoleSupport)
		}
	}
	return nil
}

func lacksRole(who Operator, what string, needed AccessRole) error {
	return fmt.Errorf("%s needs the role %s, and %s has the role %s", what, needed, who.Name, who.Role)
}
