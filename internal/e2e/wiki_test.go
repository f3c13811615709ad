package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/rig"
)

func TestWiki(t *testing.T) {
	for _, client := range rig.Clients() {
		t.Run(client, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Picket("wiki", "init")
			r.Init(client)
			model := r.Play(rig.Script{
				Dir:     r.Dir,
				Steps:   steps{{Shell: "echo 'See [[flow]].' > wiki/ebb.md"}, {Say: "That is all."}},
				Blocked: steps{{Shell: "echo 'The tide goes out.' > wiki/ebb.md"}, {Say: "That is all."}},
			})
			r.Prompt(client, "Write about the ebb.")

			seen := strings.Join(model.Seen(), "\n")
			require.Contains(t, seen, "wiki (llm-wiki, in wiki/)", "the session is told of the wiki")
			if client == "gemini" { // It puts skills in its system prompt, which the model does not record.
				listing := r.Exec(client, "skills", "list")
				seen = listing.Stdout + listing.Stderr
			}
			require.Contains(t, seen, "Use before creating or editing a page", "the client finds the skills")
			require.Len(t, model.Refusals(), 1)
			require.Contains(t, model.Refusals()[0], "leads nowhere")
		})
	}
}
