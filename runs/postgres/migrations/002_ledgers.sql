CREATE TABLE {schema}.ledgers (
    name         text PRIMARY KEY,
    limit_usd    float8 NOT NULL,
    limit_tokens bigint NOT NULL,
    spent_usd    float8 NOT NULL DEFAULT 0,
    spent_tokens bigint NOT NULL DEFAULT 0,
    held_usd     float8 NOT NULL DEFAULT 0,
    held_tokens  bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 20);

CREATE TABLE {schema}.holders (
    ledger       text NOT NULL REFERENCES {schema}.ledgers ON DELETE CASCADE,
    holder       text NOT NULL,
    spent_usd    float8 NOT NULL DEFAULT 0,
    spent_tokens bigint NOT NULL DEFAULT 0,
    held_usd     float8 NOT NULL DEFAULT 0,
    held_tokens  bigint NOT NULL DEFAULT 0,
    -- Who may act for the holder, its last operation, and the balance before that.
    session      text NOT NULL,
    operation    bigint NOT NULL DEFAULT 0,
    before       {schema}.ledgers,
    PRIMARY KEY (ledger, holder)
) WITH (fillfactor = 50);

-- One call for each operation, so that no lock is held while a client thinks, or is frozen.
-- It returns the balance before. There is no row if the ledger is missing or the session has been replaced.
CREATE FUNCTION {schema}.charge(
    ledger_name text, holder_name text, by_session text, number bigint, action text,
    hold_usd float8, hold_tokens bigint, spend_usd float8, spend_tokens bigint
) RETURNS SETOF {schema}.ledgers LANGUAGE plpgsql AS $$
DECLARE
    total {schema}.ledgers;
    own   {schema}.holders;
BEGIN
    SELECT * INTO total FROM {schema}.ledgers WHERE name = ledger_name FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    SELECT * INTO own FROM {schema}.holders WHERE ledger = ledger_name AND holder = holder_name;
    IF NOT FOUND THEN
        INSERT INTO {schema}.holders (ledger, holder, session) VALUES (ledger_name, holder_name, by_session) RETURNING * INTO own;
    ELSIF own.session = by_session AND own.operation >= number THEN
        RETURN NEXT own.before;
        RETURN;
    ELSIF own.session <> by_session AND action <> 'restore' THEN
        RETURN;
    END IF;
    RETURN NEXT total;

    CASE action
    WHEN 'reserve' THEN
        -- The same sums in the same order as runs.Balance.Fits, so that both round alike.
        IF total.limit_usd <> 0 AND total.spent_usd + total.held_usd + hold_usd > total.limit_usd
            OR total.limit_tokens <> 0 AND total.spent_tokens + total.held_tokens + hold_tokens > total.limit_tokens THEN
            RETURN;
        END IF;
    WHEN 'settle' THEN
        hold_usd := -least(hold_usd, own.held_usd);
        hold_tokens := -least(hold_tokens, own.held_tokens);
    WHEN 'restore' THEN
        hold_usd := -own.held_usd;
        hold_tokens := -own.held_tokens;
        spend_usd := greatest(0, spend_usd - own.spent_usd);
        spend_tokens := greatest(0, spend_tokens - own.spent_tokens);
    END CASE;

    -- Every hold has tokens, so dollars that are left without them are rounding.
    UPDATE {schema}.holders SET
        spent_usd = spent_usd + spend_usd, spent_tokens = spent_tokens + spend_tokens,
        held_usd = CASE WHEN held_tokens + hold_tokens > 0 THEN held_usd + hold_usd ELSE 0 END,
        held_tokens = held_tokens + hold_tokens,
        session = by_session, operation = number, before = total
    WHERE ledger = ledger_name AND holder = holder_name;
    UPDATE {schema}.ledgers SET
        spent_usd = spent_usd + spend_usd, spent_tokens = spent_tokens + spend_tokens,
        held_usd = CASE WHEN held_tokens + hold_tokens > 0 THEN held_usd + hold_usd ELSE 0 END,
        held_tokens = held_tokens + hold_tokens
    WHERE name = ledger_name;
END
$$;
