package event

// Wiki is one of a workspace's wikis.
type Wiki struct {
	Name string `json:"name"`
	// Root is its folder, relative to the top of the checkout.
	Root string `json:"root"`
	// Dialect is empty if it is to be detected.
	Dialect string `json:"dialect,omitempty"`
}
