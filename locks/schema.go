package locks

import "github.com/picket/picket/internal/store"

// migrations returns the steps that make the tables, numbered alike on both databases.
func migrations(postgres bool) []string {
	if postgres {
		return []string{schema(true), grantFunction}
	}
	return []string{schema(false), `SELECT 1`}
}

// schema keeps one row for each target of a lease or of a waiting request. Repeating
// the lease's few fields in each makes a grant one insert and a release one delete.
func schema(postgres bool) string {
	clustered, counter, more := " WITHOUT ROWID", "BIGINT", ""
	if postgres {
		clustered, counter, more = "", "BIGSERIAL", postgresSchema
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

// postgresSchema ends the first migration. [grantFunction] replaces what it makes.
const postgresSchema = `;
CREATE FUNCTION picket_locks_grant(ws TEXT, turn BIGINT, anchors TEXT[], above TEXT[], kinds INTEGER[], texts TEXT[],
	who TEXT, why TEXT, is_shared INTEGER, life BIGINT, start BIGINT) RETURNS TEXT
	LANGUAGE plpgsql SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
	a TEXT;
	beyond TEXT;
	taken BIGINT;
BEGIN
	IF current_setting('transaction_isolation') <> 'read committed' THEN RETURN ''; END IF;
	BEGIN
		IF NOT pg_try_advisory_xact_lock_shared(turn) THEN PERFORM pg_advisory_xact_lock_shared(turn); END IF;
		FOREACH a IN ARRAY above LOOP
			IF NOT pg_try_advisory_xact_lock_shared(hashtextextended(a, turn)) THEN RAISE no_data_found; END IF;
		END LOOP;
		FOREACH a IN ARRAY anchors LOOP
			IF NOT pg_try_advisory_xact_lock(hashtextextended(a, turn)) THEN RAISE no_data_found; END IF;
			beyond := CASE WHEN starts_with(a, '/') THEN left(a, -1) || '0' ELSE a || chr(1) END;
			PERFORM FROM picket_locks_targets WHERE workspace = ws AND anchor >= a AND anchor < beyond ORDER BY anchor LIMIT 1;
			IF FOUND THEN RAISE no_data_found; END IF;
		END LOOP;
		PERFORM FROM picket_locks_targets WHERE workspace = ws AND anchor = ANY (above) LIMIT 1;
		IF FOUND THEN RAISE no_data_found; END IF;
	EXCEPTION WHEN no_data_found THEN
		RETURN '';
	END;
	taken := nextval('picket_locks_counters_token_seq');
	start := COALESCE(start, ` + store.ServerNow + `);
	FOR i IN 1 .. cardinality(anchors) LOOP
		INSERT INTO picket_locks_targets VALUES (ws, anchors[i], taken, i - 1, kinds[i], texts[i], who, why, is_shared, 0, start, life, start + life);
	END LOOP;
	RETURN taken || ' ' || start;
END $$`
