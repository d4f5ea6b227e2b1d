package commands

import (
	"github.com/spf13/cobra"

	"github.com/hookline/hookline/operations"
)

// choiceFlags are the flags with which the dlq and waiting commands choose. They set the fields of a command's own filter.
type choiceFlags struct {
	events                       *operations.EventFilter
	processor, errorText, status *string
	all, asJSON                  *bool
	// noun is what is chosen, happened is the moment that --since looks at, and statuses lists the values of --status.
	noun, happened, statuses string
}

func (c choiceFlags) addTo(cmd *cobra.Command) {
	eventFlags(cmd, c.events, c.happened)
	flags := cmd.Flags()
	flags.StringVar(c.processor, "processor", "", "only the "+c.noun+"s of this `processor`")
	flags.StringVar(c.errorText, "error", "", "only those with this `text`, in upper or lower case, in the last error or in the first 512 or last 256 bytes of the last answer")
	flags.StringVar(c.status, "status", "", "only those with this `status`: "+c.statuses)
	flags.BoolVar(c.all, "all", false, "select every "+c.noun+" that matches the other options, however many there are")
	flags.BoolVar(c.asJSON, "json", false, "print JSON")
}
