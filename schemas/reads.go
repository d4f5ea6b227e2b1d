package schemas

// The kinds of change that record who saw personal data.
const (
	ChangeReadPayload ChangeKind = "read_payload"
	ChangeReadAnswers ChangeKind = "read_answers"
	ChangeExport      ChangeKind = "export"
	ChangeListen      ChangeKind = "listen"
)
