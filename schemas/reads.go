package schemas

// The kinds of change that record who saw personal data.
const (
	ChangeReadPayload ChangeKind = "read_payload"
	ChangeExport      ChangeKind = "export"
	ChangeListen      ChangeKind = "listen"
)
