# Dropping a type, and renaming what a condition names, change a flow's records. So they take turns with its batches.

setup
{
    CREATE TYPE mood AS ENUM ('calm', 'glad');
    CREATE FUNCTION is_gone(int) RETURNS boolean IMMUTABLE LANGUAGE sql AS 'SELECT $1 < 0';
    CREATE TABLE src (id int PRIMARY KEY, n int, m mood);
    INSERT INTO src VALUES (1, 1, 'calm'), (2, 1, 'calm');
    SELECT cdc_scd.create_flow('history', 'src', scd_type => 2, apply_as_deletes => 'is_gone(n)');
    UPDATE src SET m = 'glad' WHERE id = 1;
    ALTER TABLE src DROP m;
}

teardown
{
    SET client_min_messages = warning;
    DROP TABLE src, history CASCADE;
    DROP TYPE IF EXISTS mood;
    DROP FUNCTION IF EXISTS is_gone, has_left;
}

session scheduler
step batch  { BEGIN; SELECT events FROM cdc_scd.apply('history'); }
step alter  { BEGIN; SELECT cdc_scd.alter_flow('history', on_bad_row => 'stop'); }
step finish { COMMIT; }
step apply  { SELECT events FROM cdc_scd.apply('history'); }
step show   { SELECT id, m, pg_typeof(m), is_current FROM history ORDER BY id, valid_from; }

session migration
step begin  { BEGIN; }
step drop   { DROP TYPE mood; }
step rename { ALTER FUNCTION is_gone RENAME TO has_left; }
step write  { UPDATE src SET n = -1 WHERE id = 2; }
step commit { COMMIT; }

permutation batch drop finish write apply show
permutation begin drop apply commit show
permutation alter rename finish write apply show
permutation write begin rename apply commit show
