package locks

// schema keeps one row for each target of a lease or of a waiting request. Repeating
// the lease's few fields in each makes a grant one insert and a release one delete.
func schema(postgres bool) string {
	clustered, counter, more := " WITHOUT ROWID", "BIGINT", ""
	if postgres {
		clustered, counter, more = "", "BIGSERIAL", ";"+grantFunction
	}
	return `
CREATE TABLE picket_locks_targets (
	workspace TEXT NOT NULL,
	anchor    {key} NOT NULL,
	token     BIGINT NOT NULL,
	place     INTEGER NOT NULL,
	kind      INTEGER NOT NULL,
	target    TEXT NOT NULL,
	holder    TEXT NOT NULL,
	reason    TEXT NOT NULL,
	shared    INTEGER NOT NULL,
	waiting   INTEGER NOT NULL,
	since     BIGINT NOT NULL,
	ttl       BIGINT NOT NULL,
	expires   BIGINT NOT NULL,
	PRIMARY KEY (anchor, workspace, token, place)
)` + clustered + `;
CREATE INDEX picket_locks_tokens ON picket_locks_targets (token, workspace);
CREATE TABLE picket_locks_counters (workspace TEXT PRIMARY KEY, token ` + counter + ` NOT NULL)` + clustered + more
}
