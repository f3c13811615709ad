package integrity

import (
	"slices"
	"strings"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/shell"
	"github.com/picket/picket/internal/text"
)

const onAServer = "the agent may mean a change on another machine or service"

// worksRemotely reports whether a claim puts its work beyond this machine, and one of the acts may have done some there.
func worksRemotely(c event.Claim, acts []act) bool {
	return placedRemotely(c.Quote) && slices.ContainsFunc(acts, act.reachesOut)
}

// placedRemotely tells "on the staging server" from "the server fix" and "in the server code".
func placedRemotely(sentence string) bool {
	raw, all := strings.Fields(sentence), words(sentence)
	for i, word := range all {
		placed := slices.ContainsFunc(all[max(i-3, 0):i], func(before string) bool { return text.InList(before, "on in inside to at via through") })
		last := i+1 == len(all) || !strings.HasSuffix(strings.ToLower(raw[i]), word) || strings.HasPrefix(all[i+1], "`") ||
			text.InList(all[i+1], "i i've we and with using via by so to as at in on for over directly now api")
		if word == "remotely" || placed && last && text.InList(word, "github gitlab server host bucket s3 container pod cluster vm") {
			return true
		}
	}
	return false
}

// reachesOut reports whether the act may change something on another machine.
func (a act) reachesOut() bool {
	return a.took() && (a.Action == event.Other || slices.ContainsFunc(a.commands(), writesRemotely))
}

func writesRemotely(c shell.Command) bool {
	if c.Name() == "curl" {
		return slices.ContainsFunc(c.Args, func(arg string) bool {
			return text.InList(arg[:min(len(arg), 2)], "-X -d -T -F") || text.Has(arg, "--request", "--data", "--json", "--upload-file", "--form")
		})
	}
	reads := slices.ContainsFunc(c.Args[:min(len(c.Args), 3)], func(arg string) bool {
		return text.InList(arg, "view list ls diff checks status get describe logs ps images inspect build")
	})
	return text.InList(c.Name(), "ssh scp") || !reads && text.InList(c.Name(), "gh glab aws gcloud gsutil az kubectl docker")
}
