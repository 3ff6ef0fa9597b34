-- However a target is partitioned or indexed, it gets the rows that a plain one does.
CREATE SCHEMA target_layouts;
SET search_path = target_layouts, cdc_scd;
\set SHOW_CONTEXT never
SET client_min_messages = warning;

CREATE TABLE feed (id int, tag text, region text, amount int, at int, gone boolean);
CREATE FUNCTION follow(target text, type int) RETURNS regclass LANGUAGE sql AS $$
    SELECT create_flow(target, 'feed', scd_type => type, source_kind => 'feed', keys => 'tag, id', sequence_by => 'at',
                       apply_as_deletes => 'gone', except_columns => 'gone')
$$;
SELECT follow('plain_1', 1), follow('plain_2', 2);

CREATE TABLE layout (name text, type int);
CREATE PROCEDURE lay_out(name text, type int, scheme text, VARIADIC bounds text[]) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE %I (LIKE plain_%s) PARTITION BY %s', name, type, scheme);
    FOR i IN 1..cardinality(bounds) LOOP
        EXECUTE format('CREATE TABLE %s_%s PARTITION OF %1$I %3$s', name, i, bounds[i]);
    END LOOP;
    INSERT INTO layout VALUES (name, type);
END $$;

\set halves '''FOR VALUES WITH (MODULUS 2, REMAINDER 0)'', ''FOR VALUES WITH (MODULUS 2, REMAINDER 1)'''
CALL lay_out('hashed', 1, 'HASH (id, tag)', 'FOR VALUES WITH (MODULUS 2, REMAINDER 0)',
             'FOR VALUES WITH (MODULUS 4, REMAINDER 1)', 'FOR VALUES WITH (MODULUS 4, REMAINDER 3)');
CALL lay_out('listed', 2, 'LIST (id)', 'FOR VALUES IN (1, 2, 3, NULL)', 'DEFAULT', 'FOR VALUES IN (7)');
CALL lay_out('ranged', 2, 'RANGE (id)', 'FOR VALUES FROM (200) TO (300)', 'DEFAULT', 'FOR VALUES FROM (5) TO (100)');
CALL lay_out('timed', 2, 'RANGE (valid_from)', 'FOR VALUES FROM (600) TO (MAXVALUE)', 'DEFAULT',
             'FOR VALUES FROM (100) TO (200)', 'FOR VALUES FROM (300) TO (600)');
CALL lay_out('ended', 2, 'RANGE (valid_to)', 'FOR VALUES FROM (MINVALUE) TO (500)', 'DEFAULT');
CALL lay_out('flagged', 2, 'LIST (is_current)', 'FOR VALUES IN (true)', 'FOR VALUES IN (false)');
CALL lay_out('by_value', 1, 'LIST (region)', 'FOR VALUES IN (''r0'')', 'FOR VALUES IN (''r1'')', 'DEFAULT');
CALL lay_out('computed', 2, 'HASH ((id + amount))', :halves);
CALL lay_out('collated', 1, 'RANGE (tag text_pattern_ops)', 'FOR VALUES FROM (MINVALUE) TO (''8'')', 'DEFAULT');
CALL lay_out('nested', 2, 'RANGE (valid_from)', 'FOR VALUES FROM (MINVALUE) TO (400) PARTITION BY HASH (id)',
             'FOR VALUES FROM (400) TO (MAXVALUE) PARTITION BY LIST (region)');
CREATE TABLE nested_1a PARTITION OF nested_1 FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE nested_1b PARTITION OF nested_1 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE nested_2a PARTITION OF nested_2 FOR VALUES IN ('r0');
CREATE TABLE nested_2b (_batch_id bigint, is_current boolean NOT NULL, valid_to int, valid_from int NOT NULL, at int,
                        amount int, region text, tag text NOT NULL, id int NOT NULL);
ALTER TABLE nested_2b ALTER _batch_id SET NOT NULL;
ALTER TABLE nested_2 ATTACH PARTITION nested_2b DEFAULT;

CALL lay_out('heard', 2, 'HASH (tag)', :halves);
CREATE TRIGGER hear BEFORE UPDATE ON heard FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();

-- Sparse pages make a deep tree, and an index on a value makes each update add entries.
CREATE TABLE deep (LIKE plain_2);
CREATE INDEX ON deep (tag, id, valid_from, amount) WITH (fillfactor = 10);
CREATE TABLE repeated (LIKE plain_1);
CREATE INDEX ON repeated (tag, id) WITH (fillfactor = 10);
CREATE INDEX ON repeated (amount);
INSERT INTO layout VALUES ('deep', 2), ('repeated', 1);
SELECT count(follow(name, type)) FROM layout;

CREATE FUNCTION draw(round int, n int, what int, choices int) RETURNS int LANGUAGE sql
    RETURN abs(hashint4(round * 100000 + n * 10 + what) % choices);
CREATE FUNCTION wrong_rows(round int, keys int, deletes int) RETURNS TABLE (layout text, rows bigint) LANGUAGE plpgsql AS $$
DECLARE
    type int;
    columns text;
BEGIN
    -- Some events are late, and some tie.
    INSERT INTO feed
    SELECT id, (SELECT string_agg(md5((id / 2 + i)::text), '') FROM generate_series(1, 8) i), 'r' || draw(round, n, 1, 3),
           draw(round, n, 2, 4), draw(round, n, 3, 150 * round), draw(round, n, 4, 100) < deletes
    FROM generate_series(1, 900) n, draw(round, n, 0, keys) id;
    PERFORM apply('plain_1'), apply('plain_2');
    FOR layout, type IN TABLE layout LOOP
        PERFORM apply(layout);
        columns := 'id, tag, region, amount, at' || CASE type WHEN 2 THEN ', valid_from, valid_to, is_current' ELSE '' END;
        EXECUTE format('WITH a AS (SELECT %s FROM %I), b AS (SELECT %1$s FROM plain_%3$s)
                        SELECT count(*) FROM ((TABLE a EXCEPT ALL TABLE b) UNION ALL (TABLE b EXCEPT ALL TABLE a)) d',
                       columns, layout, type) INTO rows;
        rows := rows + (SELECT count(*) FROM verify(layout));
        IF rows > 0 THEN
            RETURN NEXT;
        END IF;
    END LOOP;
END $$;

SELECT * FROM wrong_rows(1, 600, 10);
SELECT * FROM wrong_rows(2, 600, 10);
-- Entries of rows that never were, and a key whose entries fill pages.
BEGIN;
SELECT * FROM wrong_rows(7, 600, 10);
ROLLBACK;
SELECT * FROM wrong_rows(3, 4, 10);
-- Emptied pages.
SELECT * FROM wrong_rows(8, 300, 100);
VACUUM deep, repeated, plain_1, plain_2;
SELECT * FROM wrong_rows(9, 700, 10);
SELECT (SELECT count(*) FROM plain_1) AS keys, (SELECT count(*) FROM plain_2) AS versions;

-- A key is looked for only in its own partition.
CREATE VIEW probes AS SELECT sum(pg_stat_get_xact_numscans(indexrelid)) AS n FROM pg_index
                      WHERE indrelid IN (SELECT relid FROM pg_partition_tree('hashed'));
INSERT INTO feed SELECT id, 'new', 'r0', 0, 1, false FROM generate_series(1, 50) id;
BEGIN;
SELECT n AS earlier FROM probes \gset
SELECT inserted FROM apply('hashed');
SELECT n - :earlier AS probes FROM probes;
COMMIT;

-- A key that no partition takes fails the batch.
ALTER TABLE listed DETACH PARTITION listed_2;
\set VERBOSITY sqlstate
SELECT inserted FROM apply('listed');

SET client_min_messages = error;
DROP SCHEMA target_layouts CASCADE;
