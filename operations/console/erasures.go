package console

import (
	"context"
	"errors"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/operations/erase"
)

const erasuresPath = "/api/erasures"

// previewedEvents is more than anyone reads. `hookline erase --dry-run` lists them all.
const previewedEvents = 1000

// ErasureChoice says what to erase, or which erasure to confirm.
type ErasureChoice struct {
	Values     []string `json:"values,omitempty" doc:"Up to 10,000 customer IDs, email addresses or phone numbers"`
	Source     string   `json:"source,omitempty"`
	Tenant     string   `json:"tenant,omitempty"`
	Confirm    string   `json:"confirm,omitempty" doc:"In place of the fields above: the ID of an erasure to check again"`
	Unfinished string   `json:"unfinished,omitempty" enum:"finish,drop" default:"finish" doc:"What processors do with the events that they have yet to handle"`
	DryRun     bool     `json:"dry_run,omitempty" doc:"Only show what matches"`
}

// ErasureOutcome is what an erasure found and, unless it was a dry run, what it did.
type ErasureOutcome struct {
	Found   erase.ErasurePreview `json:"found" doc:"It names the first 1,000"`
	Receipt *erase.Receipt       `json:"receipt,omitempty"`
}

// ErasurePage lists the receipts.
type ErasurePage struct {
	Receipts []erase.Receipt `json:"receipts" doc:"Newest first"`
}

func (c *Console) routeErasures() {
	route(c, view, get(erasuresPath, "listErasures", "The receipt of each erasure"),
		func(ctx context.Context, _ *struct{}) (ErasurePage, error) {
			receipts, err := erase.Receipts(ctx, c.inst.Cluster)
			return ErasurePage{receipts}, err
		})
	op := post(erasuresPath, "erase", "Erase the events that mention any of some values, or confirm an erasure")
	op.MaxBodyBytes = 4 << 20 // the most values, each of the greatest length
	route(c, operate, op, func(ctx context.Context, in *struct{ Body ErasureChoice }) (ErasureOutcome, error) {
		outcome, err := c.erase(ctx, &in.Body)
		if errors.Is(err, erasure.ErrBadValues) {
			err = huma.Error422UnprocessableEntity(err.Error())
		}
		return outcome, err
	})
}

func (c *Console) erase(ctx context.Context, choice *ErasureChoice) (outcome ErasureOutcome, err error) {
	if !choice.DryRun {
		ctx = context.WithoutCancel(ctx) // a search of everything can outlast a proxy's patience
	}
	var plan *erase.Plan
	switch {
	case choice.Confirm == "":
		plan, err = erase.Prepare(ctx, c.inst, c.pipeline.DB, erase.Request{Values: choice.Values, Source: choice.Source, Tenant: choice.Tenant})
	case len(choice.Values) > 0 || choice.Source+choice.Tenant != "":
		err = huma.Error422UnprocessableEntity("confirm takes no values, source or tenant")
	default:
		plan, err = erase.PrepareConfirmation(ctx, c.inst, c.pipeline.DB, choice.Confirm)
	}
	if err != nil {
		return outcome, err
	}
	outcome.Found = plan.Preview(previewedEvents)
	if choice.DryRun {
		return outcome, nil
	}
	receipt, err := plan.Run(ctx, operator(ctx).Name, choice.Unfinished == "drop")
	outcome.Receipt = &receipt
	return outcome, err
}
