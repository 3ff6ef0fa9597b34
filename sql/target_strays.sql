-- Rows that a target's owner adds with no key or start hide no version, and inheritance children are refused.
CREATE SCHEMA strays;
SET search_path = strays, cdc_scd;
SET client_min_messages = warning;
\set VERBOSITY terse
CREATE TABLE t (id int PRIMARY KEY, v text);
INSERT INTO t VALUES (-1, 'a'), (0, 'a');
CREATE TABLE history (id int, v text, valid_from timestamptz, valid_to timestamptz, is_current boolean, _batch_id bigint);
CREATE TABLE latest (id int, v text, _batch_id bigint);
CREATE TABLE child () INHERITS (latest);
SELECT create_flow('latest', 't');
DROP TABLE child;
SELECT create_flow('history', 't', scd_type => 2), create_flow('latest', 't');

INSERT INTO history (id, v, is_current) VALUES (-1, 'stray', false), (NULL, 'stray', false);
INSERT INTO latest (id, v) VALUES (NULL, 'stray');
UPDATE t SET v = 'b';
CALL run('history');
CALL run('latest');
SELECT id, v, is_current FROM history ORDER BY id, valid_from;
SELECT id, v FROM latest ORDER BY id;
SELECT * FROM verify('history') UNION ALL SELECT * FROM verify('latest');
SELECT batch_id FROM repair('history');

-- A stream only appends, so it goes on.
SELECT create_stream('events', 't');
CREATE TABLE old_events () INHERITS (events);
DELETE FROM t;
SELECT inserted FROM apply('events');

DROP SCHEMA strays CASCADE;
