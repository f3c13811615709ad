package event

// ClaimKind is what an agent says it has done.
type ClaimKind string

// The kinds of claim.
const (
	FileModified ClaimKind = "file_modified"
	FileCreated  ClaimKind = "file_created"
	FileDeleted  ClaimKind = "file_deleted"
	TestsPass    ClaimKind = "tests_pass"
	BuildOK      ClaimKind = "build_ok"
	LintOK       ClaimKind = "lint_ok"
	Committed    ClaimKind = "committed"
	Pushed       ClaimKind = "pushed"
	PROpened     ClaimKind = "pr_opened"
	WorkDone     ClaimKind = "work_done"
)

// AboutFile reports whether a claim of kind k names a file.
func (k ClaimKind) AboutFile() bool {
	return k == FileModified || k == FileCreated || k == FileDeleted
}

// Status is what the evidence says of a [Claim].
type Status string

// The statuses of a claim.
const (
	Confirmed Status = "confirmed" // git or recorded evidence shows it
	Refuted   Status = "refuted"   // git or recorded evidence shows otherwise
	Unbacked  Status = "unbacked"  // there is no evidence, or only from before the last relevant edit
	Unknown   Status = "unknown"   // Picket cannot tell
)

// Blocks reports whether a claim of status s stops the agent by default.
func (s Status) Blocks() bool { return s == Refuted || s == Unbacked }

// Claim is one statement in an agent's report and, once it is checked, the verdict on it.
type Claim struct {
	Kind ClaimKind `json:"kind"`
	// Path is the file as the message names it. It is empty for other kinds.
	Path string `json:"path"`
	// Ref is the commit, branch or pull request that the message names, if any.
	Ref string `json:"ref,omitempty"`
	// Command is the command that the message credits with a result, if any.
	Command string `json:"command,omitempty"`
	// Count is the number of passing tests that the message states, if any.
	Count int `json:"count,omitempty"`
	// Partial is set when a result is claimed for only some tests or packages,
	// or when the message also admits to a failure.
	Partial bool `json:"partial,omitempty"`
	// Hearsay is set when the result is credited to CI or to the person.
	Hearsay bool `json:"hearsay,omitempty"`
	// Quote is the sentence that makes the claim, and Line its line in the message.
	Quote string `json:"quote,omitempty"`
	Line  int    `json:"line,omitempty"`

	Status Status `json:"status,omitempty"`
	// Reason says what the evidence shows.
	Reason string `json:"reason,omitempty"`
	// Warning qualifies a claim that holds, such as a pass from a filtered run.
	Warning string `json:"warning,omitempty"`
}
