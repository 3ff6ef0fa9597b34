-- Under the earlier release: a flow of every kind and type, with history stored and changes pending.
-- Use only what the oldest release that can be upgraded has.
CREATE TABLE customers (id int PRIMARY KEY, city text, at date) PARTITION BY RANGE (id);
CREATE TABLE customers_low PARTITION OF customers FOR VALUES FROM (0) TO (4);
CREATE TABLE customers_high PARTITION OF customers DEFAULT;
INSERT INTO customers SELECT n, 'Oslo', '2025-01-01' FROM generate_series(1, 6) AS n;
CREATE TABLE feed (id int, city text, at date, op text);

SELECT cdc_scd.create_flow('type_' || n, 'customers', scd_type => n) FROM generate_series(1, 3) AS n;
SELECT cdc_scd.create_stream('events', 'customers');
SELECT cdc_scd.create_flow('from_snapshot', 'customers', scd_type => 2, source_kind => 'snapshot', deletes => 'mark');
SELECT cdc_scd.create_flow('from_watermark', 'customers', scd_type => 2, source_kind => 'watermark', order_by => 'at',
                           lookback => '1 day', staging => true);
SELECT cdc_scd.create_flow('from_feed', 'feed', keys => 'id', scd_type => 2, source_kind => 'feed', sequence_by => 'at',
                           columns => 'city', apply_as_deletes => $$op = 'D'$$, surrogate_key => 'number');

UPDATE customers SET city = 'Lima', at = '2025-01-02' WHERE id IN (1, 5);
-- Late events will need the repeat and the early delete, which leave no row in the target.
INSERT INTO feed VALUES (1, 'Oslo', '2025-01-01', 'I'), (1, 'Oslo', '2025-01-09', 'U'), (2, NULL, '2025-01-09', 'D'),
                        (NULL, 'no key', '2025-01-09', 'I');
CALL cdc_scd.run();

UPDATE customers SET city = 'Pune', at = '2025-01-03' WHERE id = 1;
DELETE FROM customers WHERE id = 2;
ALTER TABLE customers ADD COLUMN tier text DEFAULT 'basic';
INSERT INTO feed VALUES (1, 'Lima', '2025-01-05', 'U');

-- A retyped column that the flow has followed, and a table for later migrations.
CREATE TABLE swapped (id int PRIMARY KEY, v int, w int, x int);
INSERT INTO swapped VALUES (1, 1, 1, 1), (2, 2, 2, 2);
SELECT cdc_scd.create_flow('swapped_history', 'swapped', scd_type => 2, columns => 'v, w, x');
ALTER TABLE swapped ALTER x TYPE text USING 'x' || x;
SELECT cdc_scd.alter_flow('swapped_history', track_history => 'v, w');

-- Objects of the user's that depend on the extension's.
CREATE VIEW late_flows AS SELECT target, lag FROM cdc_scd.flows WHERE lag > '1 hour';
CREATE FUNCTION release(source regclass) RETURNS void RETURN cdc_scd.untrack(source, true);
CREATE TABLE scratch (id int);
SELECT cdc_scd.track('scratch');
CREATE TABLE unwanted (id int PRIMARY KEY);
CREATE TABLE gone (id int PRIMARY KEY);
SELECT cdc_scd.create_flow('unwanted_copy', 'unwanted'), cdc_scd.create_flow('gone_copy', 'gone');
INSERT INTO gone VALUES (1);

-- A key that was dropped for a load, with the changes still pending.
CREATE TABLE loaded (id int PRIMARY KEY, v text);
INSERT INTO loaded VALUES (1, 'old');
SELECT cdc_scd.create_flow('loaded_copy', 'loaded');
ALTER TABLE loaded DROP CONSTRAINT loaded_pkey;
INSERT INTO loaded VALUES (1, 'new');
DELETE FROM loaded WHERE v = 'old';
ALTER TABLE loaded ADD PRIMARY KEY (id);
