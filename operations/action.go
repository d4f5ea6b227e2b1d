package operations

// Action says who acts, and how.
type Action struct {
	By string
	// Force has a replayed event handed over even if it is stale.
	Force bool
	// Progress, if set, is told how many are done so far.
	Progress func(done int)
}

// Report calls Progress, if it is set.
func (a *Action) Report(done int) {
	if a.Progress != nil {
		a.Progress(done)
	}
}

// A batch is what an action holds in memory and writes at once.
const (
	BatchBytes   = 16 << 20
	BatchRecords = 1000 // a tenth of the shared client's buffer
)
