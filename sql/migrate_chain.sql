-- A migration gives the same result down a chain of flows, whenever each of them is applied.
CREATE SCHEMA chain;
SET search_path = chain, cdc_scd;
SET client_min_messages = error;
\pset format unaligned
\pset tuples_only on
CREATE TYPE mood AS ENUM ('calm', 'glad', 'sad');

CREATE PROCEDURE play(early text, late text) LANGUAGE plpgsql AS $$
BEGIN
    CREATE TABLE src (id int PRIMARY KEY, n int, m mood);
    INSERT INTO src VALUES (1, 1, 'calm');
    PERFORM create_flow('first', 'src');
    PERFORM create_flow('second', 'first');
    PERFORM create_flow('history', 'second', scd_type => 2);
    COMMIT;
    UPDATE src SET n = 2, m = 'glad';
    COMMIT;
    INSERT INTO src VALUES (2, 7, 'sad');
    COMMIT;
    PERFORM apply(name::regclass) FROM string_to_table(early, ' ') name;
    COMMIT;
    ALTER TABLE src ALTER n TYPE text USING 'n' || n, ALTER m TYPE text USING upper(m::text);
    COMMIT;
    PERFORM apply(name::regclass, 1) FROM string_to_table(late, ' ') name;
    COMMIT;
    PERFORM apply(name::regclass) FROM string_to_table('first second history', ' ') name;
    COMMIT;
    RAISE WARNING '%', (SELECT string_agg(concat_ws(',', id, n__1, m__1, n, m), ' ' ORDER BY id, valid_from) FROM history);
    DROP TABLE history, second, first, src CASCADE;
END $$;
SET client_min_messages = warning;
CALL play('first second history', '');
CALL play('', '');
CALL play('first', '');
CALL play('', 'first second history first second history');

-- Stored defaults that a flow has yet to follow: widened, and with a label renamed, after a rewrite of the change table
CREATE TYPE pair AS (a mood, b mood[]);
CREATE TYPE moods AS RANGE (subtype = mood);
CREATE TABLE src (id int PRIMARY KEY, n int);
INSERT INTO src VALUES (1, 1);
SELECT create_flow('latest', 'src');
ALTER TABLE src ADD r real[] DEFAULT '{0.1,NULL}', ADD e mood[] DEFAULT '{calm,sad}', ADD p pair DEFAULT '(sad,"{sad}")',
                ADD g moods DEFAULT '[calm,sad)';
ALTER TABLE src ALTER r TYPE double precision[];
ALTER TYPE mood RENAME VALUE 'sad' TO 'so, "sad"';
SELECT events FROM apply('latest');
SELECT r, e, p, g FROM latest;
SELECT * FROM verify('latest');

SET client_min_messages = error;
DROP SCHEMA chain CASCADE;
