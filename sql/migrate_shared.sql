-- Replacements by an application's owner, on partitioned tables, with flows that belong to another role.
CREATE ROLE regress_shop;
CREATE ROLE regress_analyst;
CREATE SCHEMA migrate_shop AUTHORIZATION regress_shop;
CREATE SCHEMA migrate_mart AUTHORIZATION regress_analyst;
GRANT USAGE ON SCHEMA migrate_shop TO regress_analyst;
SET search_path = migrate_shop, migrate_mart;
SET client_min_messages = warning;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\pset format unaligned
\pset tuples_only on

SET ROLE regress_shop;
CREATE TYPE state AS ENUM ('open', 'paid', 'void');
CREATE DOMAIN code AS varchar(9);
CREATE FUNCTION is_void(text) RETURNS boolean IMMUTABLE LANGUAGE sql AS $$SELECT $1 = 'void'$$;
CREATE TABLE sale (region int, id int, state state, total bigint, at timestamp, code code, PRIMARY KEY (region, id))
    PARTITION BY LIST (region);
CREATE TABLE sale_north PARTITION OF sale FOR VALUES IN (1);
CREATE TABLE sale_south (code code, at timestamp, total bigint, state state, id int NOT NULL, region int NOT NULL);
ALTER TABLE sale ATTACH PARTITION sale_south FOR VALUES IN (2);
INSERT INTO sale VALUES (1, 1, 'open', 5000000000, '2024-01-01', 'a'), (2, 1, 'open', 2, '2024-01-01', 'b');
SELECT cdc_scd.track('sale');
GRANT SELECT ON sale, sale_changes TO regress_analyst;

SET ROLE regress_analyst;
CREATE TABLE migrate_mart.sales (sk bigint, region int, id int, state state, total bigint, at timestamp, code varchar(9),
    valid_from timestamptz, valid_to timestamptz, is_current boolean, is_deleted boolean, _batch_id bigint)
    PARTITION BY HASH (region);
CREATE TABLE migrate_mart.sales_all PARTITION OF sales FOR VALUES WITH (MODULUS 1, REMAINDER 0);
SELECT cdc_scd.create_flow('migrate_mart.sales', 'sale', scd_type => 2, surrogate_key => 'sk', deletes => 'mark',
                           apply_as_deletes => 'is_void(state::text)');
SELECT cdc_scd.create_flow('migrate_mart.polled', 'sale', scd_type => 3, source_kind => 'snapshot', columns => 'state, total');

SET ROLE regress_shop;
BEGIN;
UPDATE sale SET total = 1, state = 'paid' WHERE region = 1;
SET LOCAL TimeZone = 'Asia/Tokyo';
ALTER TABLE sale ALTER total TYPE int, ALTER at TYPE timestamptz, ADD id_new bigint, ADD state_new text;
UPDATE sale SET id_new = id, state_new = state;
ALTER TABLE sale RENAME state TO state_old;
ALTER TABLE sale RENAME state_new TO state;
ALTER TABLE sale DROP id, DROP state_old, ADD PRIMARY KEY (region, id_new);
ALTER TABLE sale RENAME id_new TO id;
DROP TYPE state;
DROP DOMAIN code CASCADE;
ALTER FUNCTION is_void RENAME TO was_cancelled;
UPDATE sale SET state = 'void' WHERE region = 2;
COMMIT;
INSERT INTO sale_south (region, id, total, state) VALUES (2, 5000000000, 3, 'open');

SET ROLE regress_analyst;
SELECT inserted FROM unnest('{sales,polled}'::regclass[]) flow, cdc_scd.apply(flow);
SELECT sk, region, id, state__1, state, total, at, code, is_deleted FROM sales ORDER BY region, id, valid_from;
SELECT region, id, state__1, state, total, previous_total FROM polled ORDER BY region, id;
SELECT problem FROM unnest('{sales,polled}'::regclass[]) flow, cdc_scd.verify(flow) UNION ALL SELECT problem FROM cdc_scd.health();

-- A polled table's namesake is taken if the old table's owner made it.
SET ROLE regress_shop;
CREATE TABLE sale_copy AS TABLE sale;
GRANT SELECT ON sale_copy TO regress_analyst;
DROP TABLE sale;
ALTER TABLE sale_copy RENAME TO sale;
DELETE FROM sale WHERE region = 1;
SET ROLE regress_analyst;
SELECT deleted FROM cdc_scd.apply('polled');
SELECT relation, problem FROM cdc_scd.health();

RESET ROLE;
DROP SCHEMA migrate_shop, migrate_mart CASCADE;
DROP ROLE regress_shop, regress_analyst;
