#!/bin/sh
# Writes some of everything that Picket stores, in a new repository.
set -eu
git init -q -b main
git config user.name Dev
git config user.email dev@example.com
echo 'package pay' >pay.go
cat >picket.yaml <<'YAML'
version: 1
checks: {test: "true", lint: "true"}
check_timeout: 1m
max_attempts: 4
roles: {scribe: [wiki.write]}
dispatch: {setup: "true", review: {approvals: 1}}
wikis: {kb: {root: kb, dialect: llm-wiki}}
sentinels:
  stuck: {repeats: 5, timeout: 3s}
  claims: {rules: {partial: {severity: note}}}
YAML
picket trust
picket init --client claude,codex,gemini

picket wiki init kb
printf '# Harbour report\n\nThe harbour was dredged in 2024. Dredging keeps its channel 12 metres deep.\n' >.git/report.md
picket wiki ingest .git/report.md
printf '# Marée\n\nThe tide decides when to dredge; see [[index]]. 潮汐\n' | picket wiki write concepts/tide
picket wiki fact add harbour depth 12 --unit m --as-of 2024 --source https://example.org/report
picket wiki generate Dredging --no-model || true
git add -A
git commit -qm Start

hook() { echo "{\"session_id\":\"s\",\"hook_event_name\":\"$1\",$2}" | picket hook claude; }
hook SessionStart '"source":"startup"'
hook UserPromptSubmit '"prompt":"Fix pay.go."'
hook PreToolUse '"tool_name":"Bash","tool_use_id":"1","tool_input":{"command":"ls"}'
hook PostToolUse '"tool_name":"Bash","tool_use_id":"1","tool_input":{"command":"ls"},"tool_response":{"stdout":"pay.go"}'
hook Stop '"last_assistant_message":"I fixed pay.go."'
picket run -- true

picket agent add rev --role reviewer
picket agent add watch --role guardian
picket agent add gone --role scribe
picket agent rotate rev
picket agent revoke gone
picket lock acquire 'docs/**' --ttl 87600h --reason 'a rewrite'
picket mail send rev 'Look at this: é 潮'

for name in merged vetoed; do
	picket task add "Work that is $name" --id $name --scope "$name.txt" --check true
	picket worker spawn $name --name $name --wait -- sh -c "echo x >$name.txt; echo I created $name.txt."
	picket --as rev review approve $name
done
picket worker merge merged
picket worker remove merged
picket --as watch worker veto vetoed --reason 'not today'
picket worker remove vetoed --force
picket task add Later --id later --after merged
picket ledger checkpoint
picket ledger export >.git/ledger.jsonl
