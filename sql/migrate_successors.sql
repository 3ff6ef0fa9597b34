-- A column that takes a dropped one's name takes its roles.
CREATE SCHEMA migrate_successors;
SET search_path = migrate_successors;
SET client_min_messages = warning;
\pset format unaligned
\pset tuples_only on

CREATE PROCEDURE replace_column(source regclass, name text, new_type text, value text) AS $$
BEGIN
    EXECUTE format('ALTER TABLE %s ADD %I %s', source, name || '_new', new_type);
    EXECUTE format('UPDATE %s SET %I = %s', source, name || '_new', value);
    EXECUTE format('ALTER TABLE %s DROP %I', source, name);
    EXECUTE format('ALTER TABLE %s RENAME %I TO %I', source, name || '_new', name);
END $$ LANGUAGE plpgsql;
CREATE FUNCTION rows_of(target regclass) RETURNS SETOF jsonb AS $$
BEGIN
    RETURN QUERY EXECUTE format($q$SELECT to_jsonb(t) - '{_batch_id,valid_from,valid_to}'::text[] FROM %s t
                                   ORDER BY id, to_jsonb(t) -> 'valid_from'$q$, target);
END $$ LANGUAGE plpgsql;

-- Left out by the capture.
CREATE TABLE person (id int PRIMARY KEY, ssn text, city text);
INSERT INTO person VALUES (1, 'secret', 'Bern');
SELECT cdc_scd.track('person', except_columns => 'ssn'), cdc_scd.create_flow('people', 'person', scd_type => 2);
CALL replace_column('person', 'ssn', 'text', 'ssn');
UPDATE person SET ssn = 'hush', city = 'Graz';
SELECT events FROM cdc_scd.apply('people');
SELECT rows_of('people');
SELECT _change_type, ssn_new, city FROM person_changes ORDER BY _commit_version, _ordinal;
ALTER TABLE person_changes DROP ssn_new;
ALTER TABLE person DROP ssn, ADD ssn text DEFAULT 'hush';
SELECT count(*) FROM person_changes c WHERE c::text ~ 'secret|hush';

-- Left out by a flow, which has had the copy.
CREATE TABLE card (id int PRIMARY KEY, pin text);
INSERT INTO card VALUES (1, '1234');
SELECT cdc_scd.create_flow('cards_' || kind, 'card', source_kind => kind, except_columns => 'pin')
FROM unnest('{table,snapshot}'::text[]) kind;
ALTER TABLE card RENAME pin TO pin_old;
ALTER TABLE card ADD pin text;
UPDATE card SET pin = pin_old;
SELECT events FROM unnest('{cards_table,cards_snapshot}'::regclass[]) flow, cdc_scd.apply(flow);
ALTER TABLE card DROP pin_old;
UPDATE card SET pin = '9999';
\set SHOW_CONTEXT never
SELECT updated FROM unnest('{cards_table,cards_snapshot}'::regclass[]) flow, cdc_scd.apply(flow);
SELECT rows_of('cards_table') UNION ALL SELECT rows_of('cards_snapshot');

-- A copy that was retyped on its way is left out too. A flow's key stays captured.
CREATE TABLE login (id int, uid int PRIMARY KEY, word text);
INSERT INTO login VALUES (0, 1, 'plain');
SELECT cdc_scd.track('login', except_columns => 'id'), cdc_scd.create_flow('logins', 'login', except_columns => 'word');
ALTER TABLE login ADD hash text;
UPDATE login SET hash = word;
ALTER TABLE login ALTER hash TYPE text USING md5(hash), DROP word, DROP id;
ALTER TABLE login RENAME hash TO word;
ALTER TABLE login RENAME uid TO id;
INSERT INTO login VALUES (2, 'plain');
SELECT inserted FROM cdc_scd.apply('logins');
SELECT rows_of('logins');

-- Not tracked, not captured until it has the name, and with a last value in type 3.
CREATE TABLE item (id int PRIMARY KEY, price int, note text);
INSERT INTO item VALUES (1, 10, 'a'), (2, 20, 'a');
SELECT cdc_scd.track('item', columns => 'id, price, note');
SELECT cdc_scd.create_flow('items' || n, 'item', scd_type => n, track_history_except => 'note') FROM generate_series(2, 3) n;
CALL replace_column('item', 'price', 'numeric', 'price / 10');
CALL replace_column('item', 'note', 'text', 'upper(note)');
UPDATE item SET price = 5 WHERE id = 1;
UPDATE item SET note = 'B' WHERE id = 2;
SELECT inserted FROM unnest('{items2,items3}'::regclass[]) flow, cdc_scd.apply(flow, batch_size => 1);
SELECT rows_of('items2') UNION ALL SELECT rows_of('items3');

-- A flow that began between the steps had no opinion of the dropped column.
SELECT cdc_scd.track('item');
ALTER TABLE item DROP note, ADD remark text DEFAULT 'r';
SELECT cdc_scd.create_flow('remarks', 'item', columns => 'remark');
ALTER TABLE item RENAME remark TO note;
UPDATE item SET note = 's' WHERE id = 1;
SELECT events FROM cdc_scd.apply('remarks');
SELECT rows_of('remarks');

-- A feed's current rows are filled whatever max_lateness says, and a late event does not undo it.
CREATE TABLE reading (id int, seq int, level int, note text);
INSERT INTO reading VALUES (1, 1, 5, 'a'), (1, 3, 5, 'b'), (2, 100, 7, 'a');
SELECT cdc_scd.create_flow('strict_levels', 'reading', 'id', 2, 'watermark', 'seq', 'level', max_lateness => '10');
SELECT cdc_scd.create_flow('levels', 'reading', 'id', 2, 'feed', 'seq', 'level, note', track_history => 'level');
DELETE FROM reading WHERE seq = 1;
CALL replace_column('reading', 'level', 'text', 'level');
SELECT inserted FROM unnest('{strict_levels,levels}'::regclass[]) flow, cdc_scd.apply(flow);
INSERT INTO reading (id, seq, note, level) VALUES (1, 2, 'late', '5');
SELECT inserted FROM cdc_scd.apply('levels');
SELECT rows_of('strict_levels') UNION ALL SELECT rows_of('levels');

-- No version further down either, and verify is silent before the apply.
CREATE TABLE head (id int PRIMARY KEY, v int);
INSERT INTO head VALUES (1, 1), (2, 2);
SELECT cdc_scd.create_flow('middle', 'head', columns => 'v');
SELECT cdc_scd.create_flow('tail', 'middle', scd_type => 2, columns => 'v');
ALTER TABLE head RENAME v TO v_old;
ALTER TABLE head ADD v text;
UPDATE head SET v = 'n' || v_old;
SELECT events FROM unnest('{middle,tail}'::regclass[]) flow, cdc_scd.apply(flow);
ALTER TABLE head DROP v_old;
UPDATE head SET v = 'changed' WHERE id = 1;
SELECT count(*) FROM cdc_scd.verify('middle');
SELECT inserted FROM unnest('{middle,tail}'::regclass[]) flow, cdc_scd.apply(flow);
SELECT rows_of('tail');

-- A key that is numbered anew: the old keys end. The flow waits while it has none.
CREATE TABLE account (id int PRIMARY KEY, seq int, v text);
INSERT INTO account VALUES (1, 1, 'a'), (2, 1, 'b');
SELECT cdc_scd.create_flow('accounts', 'account', scd_type => 2, columns => 'v'),
       cdc_scd.create_flow('polled_accounts', 'account', 'id', 2, 'watermark', 'seq', 'v');
ALTER TABLE account ADD id_new bigint;
UPDATE account SET id_new = id + 1;
DELETE FROM account WHERE id = 2;
INSERT INTO account VALUES (7, 2, 'c', 8);
ALTER TABLE account DROP id, ADD PRIMARY KEY (id_new);
SELECT cdc_scd.apply('accounts');
ALTER TABLE account RENAME id_new TO id;
SELECT more FROM unnest('{accounts,polled_accounts}'::regclass[]) flow, cdc_scd.apply(flow, batch_size => 1);
SELECT rows_of('accounts') UNION ALL SELECT rows_of('polled_accounts');
SELECT count(*) FROM unnest('{accounts,polled_accounts}'::regclass[]) flow, cdc_scd.verify(flow);
SELECT cdc_scd.track('account', except_columns => 'id');

-- A watermark's sequence is replaced: keys whose rows were archived stay.
DELETE FROM account WHERE id = 2;
CALL replace_column('account', 'seq', 'bigint', 'seq');
UPDATE account SET seq = 5000000000, v = 'd';
SELECT inserted FROM cdc_scd.apply('polled_accounts');
SELECT id, v, valid_from FROM polled_accounts WHERE is_current ORDER BY id;

-- A watermark's key is replaced and a column filled: a change within the lookback still wins afterwards.
CREATE TABLE trip (id int, at timestamp, city text);
INSERT INTO trip VALUES (1, '2024-01-03 12:00', 'Bern'), (2, '2023-01-01', 'Rome');
SELECT cdc_scd.create_flow('trips', 'trip', 'id', 1, 'watermark', 'at', lookback => '1 hour');
ALTER TABLE trip ADD extra int;
UPDATE trip SET extra = 1;
CALL replace_column('trip', 'id', 'bigint', 'id');
SELECT updated FROM cdc_scd.apply('trips');
UPDATE trip SET city = 'Milan', at = '2024-01-03 11:59' WHERE id = 2;
SELECT updated FROM cdc_scd.apply('trips');
SELECT id, city, extra FROM trips ORDER BY id;

-- Values that are moved back: a sequence stops the flow, and a mere checkpoint starts over.
CREATE TABLE pulse (id int, millis bigint, n int);
INSERT INTO pulse VALUES (1, 5000, 1);
SELECT cdc_scd.create_flow('pulses_' || kind, 'pulse', 'id', 1, kind, 'millis') FROM unnest('{feed,watermark}'::text[]) kind;
SELECT cdc_scd.create_flow('pulses', 'pulse', 'id', 1, 'watermark', 'n', order_by => 'millis');
ALTER TABLE pulse ALTER millis TYPE bigint USING millis / 1000;
INSERT INTO pulse VALUES (2, 6, 1), (3, 6, 1);
SELECT cdc_scd.apply('pulses_feed');
SELECT cdc_scd.apply('pulses_watermark');
SELECT inserted FROM cdc_scd.apply('pulses');
INSERT INTO pulse VALUES (4, 7, 1);
SELECT inserted FROM cdc_scd.apply('pulses');

-- A condition reads whichever column had the name, in its type.
CREATE TYPE action AS ENUM ('put', 'drop', 'purge');
CREATE TABLE inbox (id int, seq int, op action);
INSERT INTO inbox SELECT n, 1, 'put' FROM generate_series(1, 4) n;
SELECT cdc_scd.create_flow('kept', 'inbox', 'id', 1, 'feed', 'seq', 'id', apply_as_deletes => $$op IN ('drop', 'purge')$$);
INSERT INTO inbox VALUES (1, 2, 'drop');
DELETE FROM inbox WHERE seq = 2;
CALL replace_column('inbox', 'op', 'varchar(9)', 'op');
DROP TYPE action;
INSERT INTO inbox (id, seq, op) VALUES (2, 2, 'purge');
SELECT deleted FROM cdc_scd.apply('kept');
SELECT id FROM kept ORDER BY id;

CREATE TABLE flag (id int PRIMARY KEY, status int);
INSERT INTO flag VALUES (1, 0), (2, 0), (3, 0);
SELECT cdc_scd.create_flow('flags', 'flag', apply_as_deletes => 'status = 7 OR status IN (8, 9)');
UPDATE flag SET status = 7 WHERE id = 1;
ALTER TABLE flag ALTER status TYPE text;
UPDATE flag SET status = '9' WHERE id = 2;
SELECT deleted FROM cdc_scd.apply('flags');

-- What a condition names may be renamed or moved.
CREATE SCHEMA migrate_successors_lib;
CREATE TYPE migrate_successors_lib.state AS ENUM ('on', 'off', 'gone');
CREATE FUNCTION migrate_successors_lib.is_off(migrate_successors_lib.state) RETURNS boolean IMMUTABLE LANGUAGE sql
    AS $$SELECT $1::text = 'off'$$;
CREATE TABLE lamp (id int PRIMARY KEY, state migrate_successors_lib.state);
INSERT INTO lamp SELECT n, 'on' FROM generate_series(1, 3) n;
SELECT cdc_scd.create_flow('lit', 'lamp', apply_as_deletes => $$migrate_successors_lib.is_off(state) OR state >= 'gone'$$);
ALTER FUNCTION migrate_successors_lib.is_off RENAME TO is_dark;
ALTER TYPE migrate_successors_lib.state RENAME TO glow;
ALTER TYPE migrate_successors_lib.glow RENAME VALUE 'gone' TO 'broken';
ALTER SCHEMA migrate_successors_lib RENAME TO migrate_successors_moved;
ALTER TYPE migrate_successors_moved.glow SET SCHEMA migrate_successors;
BEGIN;
ALTER FUNCTION migrate_successors_moved.is_dark RENAME TO never_mind;
ROLLBACK;
UPDATE lamp SET state = (enum_range(state))[id];
SELECT deleted FROM cdc_scd.apply('lit');
DROP SCHEMA migrate_successors_moved CASCADE;
SELECT problem, detail FROM cdc_scd.health('lit');
SELECT cdc_scd.alter_flow('lit', apply_as_deletes => 'random() > 2');

DROP SCHEMA migrate_successors CASCADE;
