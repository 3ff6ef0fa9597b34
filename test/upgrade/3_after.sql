-- After the upgrade: more changes, and then all that a user can see, less commit times.
UPDATE customers SET tier = 'gold', at = '2025-01-05' WHERE id = 3;
TRUNCATE customers_high;
SELECT cdc_scd.create_flow('created_after', 'customers', scd_type => 2);
ALTER TABLE swapped ALTER w TYPE text;
UPDATE swapped SET v = 'new', x = 'new' WHERE id = 1;
SELECT cdc_scd.pause('type_3');
CALL cdc_scd.run();
SELECT cdc_scd.resume('type_3'), cdc_scd.alter_flow('type_1', surrogate_key => 'sk'), cdc_scd.reset_flow('from_feed', '2025-01-05');
CALL cdc_scd.run();
-- The old release kept this reject by its columns' names only.
SELECT cdc_scd.alter_flow('from_feed', overwrite_history => '', expect => '{"has_city": "city IS NOT NULL"}');
SELECT events, rejected FROM cdc_scd.retry_rejects('from_feed');
SELECT cdc_scd.alter_flow('from_watermark', overwrite_history => 'tier');
SELECT cdc_scd.flow_definition(target) FROM cdc_scd.flows WHERE source IS NOT NULL ORDER BY 1;
SELECT id, v__1, v, w, x, is_current FROM swapped_history ORDER BY id, valid_from;
SELECT cdc_scd.create_flow('authored', 'customers', scd_type => 2, context => true, keep_history => '1 year');
SELECT cdc_scd.alter_flow('type_2', keep_history => '100 years');
BEGIN;
SELECT cdc_scd.set_context('{"user": "u1"}');
UPDATE customers SET city = 'erased' WHERE id = 3;
SELECT * FROM cdc_scd.erase('customers', '{"id": 3}', '{"city": "erased"}') ORDER BY relation::text;
COMMIT;
SELECT change, column_name, changed_by->>'user' FROM cdc_scd.timeline('authored', '{"id": 3}');
SELECT release('scratch');
TABLE late_flows;
SELECT id FROM gone_copy;
SELECT id, v FROM loaded_copy;
SELECT relation, problem FROM cdc_scd.health() ORDER BY relation::text, problem;

SELECT id, city, at, tier FROM type_1 ORDER BY id;
SELECT id, city, at, tier, is_current FROM type_2 ORDER BY id, valid_from;
SELECT id, city, previous_city, tier FROM type_3 ORDER BY id;
SELECT _operation, _is_update, id, city, tier FROM events ORDER BY _commit_version, _ordinal;
SELECT id, city, tier, is_current, is_deleted FROM from_snapshot ORDER BY id, valid_from;
SELECT id, city, tier, valid_from, valid_to FROM from_watermark ORDER BY id, valid_from;
SELECT number, id, city, valid_from, valid_to FROM from_feed ORDER BY id, valid_from;
SELECT id, city, tier, is_current FROM created_after ORDER BY id;
SELECT id, city FROM from_feed_as_of('2025-01-06') ORDER BY id;
SELECT _change_type, id, city, tier FROM customers_changes ORDER BY _commit_version, _ordinal;

SELECT source, change_table, retention, complete FROM cdc_scd.captures ORDER BY source::text;
SELECT target, source, scd_type, source_kind, lag, last_error FROM cdc_scd.flows ORDER BY target::text;
SELECT target, status, events, inserted, updated, deleted, rejected FROM cdc_scd.batches ORDER BY target::text, batch_id;
SELECT target, row_data FROM cdc_scd.rejects ORDER BY batch_id;
SELECT target, problem, key FROM cdc_scd.flows, cdc_scd.verify(target) ORDER BY target::text, problem, key;
