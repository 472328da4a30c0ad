CREATE TABLE {schema}.runs (
    key     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id      text COLLATE "C" NOT NULL UNIQUE,
    -- The lease: a random token, or null. No index covers these, so that updates stay on their page.
    owner   text,
    renewed timestamptz NOT NULL,
    ttl     interval NOT NULL,
    -- Every write has the next number, so that a repeated or a lost one is noticed.
    writes  bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 50);

-- Nobody could renew a lease while the server was down, so its start renews them all.
CREATE FUNCTION {schema}.owned(run {schema}.runs) RETURNS boolean LANGUAGE sql AS $$
    SELECT run.owner IS NOT NULL AND greatest(run.renewed, pg_postmaster_start_time()) + run.ttl > clock_timestamp()
$$;

CREATE TABLE {schema}.records (
    run    bigint NOT NULL REFERENCES {schema}.runs ON DELETE CASCADE,
    number bigint NOT NULL,
    data   bytea NOT NULL,
    PRIMARY KEY (run, number)
);

-- A file is its rows in order, so that adding to a log does not rewrite it.
CREATE TABLE {schema}.files (
    run    bigint NOT NULL REFERENCES {schema}.runs ON DELETE CASCADE,
    name   text COLLATE "C" NOT NULL,
    number bigint NOT NULL,
    data   bytea NOT NULL,
    PRIMARY KEY (run, name, number)
);

CREATE TABLE {schema}.answers (
    run   bigint NOT NULL REFERENCES {schema}.runs ON DELETE CASCADE,
    pause text NOT NULL,
    token text NOT NULL,
    data  bytea NOT NULL,
    PRIMARY KEY (run, pause)
);
