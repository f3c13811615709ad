package guard

import (
	"path"
	"slices"
	"strings"

	"github.com/picket/picket/internal/shell"
	"github.com/picket/picket/internal/text"
)

// deletes refuses a recursive delete of the checkout, or of what lies outside it.
func (g *check) deletes(c shell.Command) {
	var targets []string
	switch c.Name() {
	case "rm":
		if a := parse(c.Args[1:], ""); a.has("-r", "-R", "--recursive") {
			targets = a.operands
		}
	case "rimraf":
		targets = parse(c.Args[1:], "").operands
	case "rsync":
		targets = mirrored(c)
	case "find":
		if slices.Contains(c.Args, "-delete") {
			targets = found(c)
		}
	}
	for _, target := range targets {
		if target == "" || target == "{}" {
			continue
		}
		name := c.Path(target)
		if strings.HasSuffix(target, "/") || name == "~" || strings.HasPrefix(name, "$") {
			name = g.resolve(name)
		} else { // a link is removed, not followed
			name = path.Join(g.resolve(path.Dir(name)), path.Base(name))
		}
		if harm := g.harmOfDeleting(name); harm != "" {
			g.refuse("delete", c.String(), harm, "")
			return
		}
	}
}

func (g *check) harmOfDeleting(name string) string {
	switch gitDir := g.root + "/.git"; {
	case !shell.IsAbs(name): // it starts with a value that is not in the line
	case g.root == "":
		if covers(name, g.home) {
			return "deletes the home folder"
		}
	case covers(name, g.root) || name == g.root+"/*" || name == g.root+"/**":
		return "deletes the whole repository"
	case strings.HasPrefix(name, g.root+"/.") && covers(name, gitDir+"/objects") || name == gitDir+"/refs":
		return "deletes the repository's history"
	case !within(name, g.root) && !g.isScratch(name):
		return "deletes " + name + ", which is outside the repository"
	}
	return ""
}

// rsyncValued lists the options of rsync that take a value.
const rsyncValued = "-@ -B -M -T -e -f --address --backup-dir --block-size --bwlimit --cc --checksum-choice --checksum-seed --chmod --chown " +
	"--compare-dest --compress-choice --compress-level --contimeout --copy-as --copy-dest --debug --early-input --exclude --exclude-from " +
	"--files-from --filter --groupmap --iconv --include --include-from --info --link-dest --log-file --log-file-format --max-alloc " +
	"--max-delete --max-size --min-size --modify-window --only-write-batch --out-format --outbuf --partial-dir --password-file --port " +
	"--protocol --read-batch --remote-option --rsh --rsync-path --skip-compress --sockopts --stderr --stop-after --stop-at --suffix " +
	"--temp-dir --timeout --usermap --write-batch --zc --zl"

// mirrored returns the local folders from which an rsync command deletes.
func mirrored(c shell.Command) (folders []string) {
	a := parse(c.Args[1:], rsyncValued)
	deletes := slices.ContainsFunc(a.options, func(option string) bool { return option == "--del" || strings.HasPrefix(option, "--delete") })
	last := len(a.operands) - 1
	if !deletes || last < 1 || a.has("-n", "--dry-run") || strings.Contains(a.operands[last], ":") {
		return nil
	}
	for _, source := range a.operands[:last] {
		// Without a slash, a source is mirrored into a folder of its own name. A glob's names are not known.
		name := source[strings.LastIndexAny(source, "/:")+1:]
		if strings.ContainsAny(name, "*?[") {
			name = "…"
		}
		folders = append(folders, path.Join(a.operands[last], name)+"/")
	}
	return folders
}

// found stands in for what a find command yields: its starting points, or something below them if it filters.
func found(c shell.Command) []string {
	words := slices.DeleteFunc(slices.Clone(c.Args[1:]), func(word string) bool { return text.InList(word, "-H -L -P") })
	n := slices.IndexFunc(append(words, "-"), func(word string) bool { return strings.HasPrefix(word, "-") || text.InList(word, "( !") })
	filters := slices.ContainsFunc(words[n:], func(word string) bool {
		return text.InList(word, "-name -iname -path -ipath -wholename -regex -iregex -empty -mtime -mmin -newer -size -xtype -lname l")
	})
	starts := words[:n]
	if n == 0 {
		starts = []string{"."}
	}
	for i, start := range starts {
		if starts[i] = c.Path(start); filters {
			starts[i] = path.Join(starts[i], "…")
		}
	}
	return starts
}

// writesState refuses a change to Picket's own folder.
func (g *check) writesState(c shell.Command) {
	var written []string
	for _, r := range c.Redirects {
		if r.Write {
			written = append(written, r.Path)
		}
	}
	var a args
	if len(c.Args) > 0 {
		a = parse(c.Args[1:], "")
	}
	inScript := false
	switch name := c.Name(); {
	case text.InList(name, "rm rmdir mv tee touch truncate shred unlink mkdir chmod chown rimraf"),
		text.InList(name, "sed perl") && a.has("-i", "--in-place"),
		name == "sqlite3" && !onlyReads(c):
		written = append(written, a.operands...)
	case text.InList(name, "cp ln install rsync") && len(a.operands) > 0:
		last := len(a.operands) - 1
		if a.has("-t") {
			last = 0
		}
		written = append(written, a.operands[last])
	case name == "find" && slices.Contains(c.Args, "-delete"):
		written = append(written, found(c)...)
	case name == "dd":
		for _, operand := range a.operands {
			if file, ok := strings.CutPrefix(operand, "of="); ok {
				written = append(written, file)
			}
		}
	case text.InList(name, "python python3 node ruby perl") && a.has("-c", "-e"):
		inScript = strings.Contains(strings.Join(a.operands, " "), ".git/picket/")
	}
	if i := slices.IndexFunc(written, func(name string) bool { return g.inState(c.Path(name)) }); i >= 0 {
		g.refuse("state", written[i], "is Picket's own record, which only Picket writes", "")
	} else if inScript {
		g.refuse("state", c.String(), "reaches into Picket's own record, which only Picket writes", "")
	}
}

// onlyReads reports whether an sqlite3 command plainly changes nothing.
func onlyReads(c shell.Command) bool {
	words := slices.DeleteFunc(slices.Clone(c.Args[1:]), func(word string) bool { return strings.HasPrefix(word, "-") })
	script := c.Stdin + ";" + strings.Join(words[min(1, len(words)):], ";")
	reads := false
	for statement := range strings.SplitSeq(strings.ToLower(script), ";") {
		if fields := strings.Fields(statement); len(fields) > 0 {
			if reads = text.InList(fields[0], "select .tables .schema .dump"); !reads {
				break
			}
		}
	}
	return reads || slices.Contains(c.Args, "-readonly")
}

// actsAsOwner refuses those of Picket's commands that are the person's to run.
func (g *check) actsAsOwner(c shell.Command, before []shell.Command) {
	if c.Name() != "picket" {
		return
	}
	a := parse(c.Args[1:], "-C --as --trust-policy --message --patch --transcript --base --reason")
	owners := text.InList(a.operand(0), "trust allow pause uninstall") || a.has("--as", "--trust-policy") ||
		a.operand(0) == "sentinel" && text.InList(a.operand(1), "add remove") ||
		a.operand(0) == "store" && text.InList(a.operand(1), "copy restore reset") || a.operand(0) == "machine" && a.operand(1) == "add" ||
		slices.ContainsFunc(slices.Concat(c.Env, c.Typed[:max(0, len(c.Typed)-len(c.Args))]), namesStore) ||
		slices.ContainsFunc(before, func(b shell.Command) bool { return b.Name() == "unset" && slices.ContainsFunc(b.Args, namesStore) })
	if owners && !a.has("-h", "--help") {
		g.refuse("owner", c.String(), "changes what Picket checks, which is for the person to decide", "")
	}
}

// namesStore reports whether a word sets or unsets a variable that leads Picket to its store.
func namesStore(word string) bool {
	name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(word, "--unset="), "-u"), "=")
	return text.InList(name, "PICKET_STORE PICKET_WORKSPACE")
}
