package event

// Task is what dispatch knows of an agent's work. For an agent that is no worker,
// only Review and Vetoes can be set.
type Task struct {
	ID    string   `json:"id,omitempty"`
	Title string   `json:"title,omitempty"`
	Scope []string `json:"scope,omitempty"`
	// Worker is the agent, or the worker that it is a sub-agent of. Dir is that
	// worker's worktree, and Target the branch that its work merges into.
	Worker string `json:"worker,omitempty"`
	Dir    string `json:"dir,omitempty"`
	Branch string `json:"branch,omitempty"`
	Target string `json:"target,omitempty"`
	// Review is set when work is handed in that is behind the review gate.
	Review *Review `json:"review,omitempty"`
	// Vetoes each say who vetoed the work, and why.
	Vetoes []string `json:"vetoes,omitempty"`
}

// Review is where the review of one tree stands.
type Review struct {
	// State is "pending", "approved" or "rejected".
	State string `json:"state"`
	Tree  string `json:"tree"`
	// Note says what it still lacks, or why it was rejected.
	Note string `json:"note,omitempty"`
}
