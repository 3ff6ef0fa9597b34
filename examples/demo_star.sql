-- Part of demo.sql: a fact table that follows its dimension.
\echo '== 3. A star schema =='
\echo
\echo 'A dimension from the feed, with surrogate keys and an unknown member.'
SELECT cdc_scd.create_flow('dim_customer', 'customer_feed', scd_type => 2, source_kind => 'feed',
    keys => 'customer_id', sequence_by => 'changed_at', apply_as_deletes => $$op = 'D'$$, columns => 'city',
    surrogate_key => 'customer_sk', first_valid_from => '1900-01-01',
    unknown_member => '{"customer_id": -1, "city": "Unknown"}');

\echo 'Loading 300,000 sales. Three are by customer 100002, who is not in the feed yet.'
CREATE TABLE sales (id int PRIMARY KEY, customer_id int, sold_on date, amount int);
INSERT INTO sales SELECT n, 3 + (n - 1) / 3, date '2025-02-15' + n % 3 * 120, 10 FROM generate_series(1, 300000) AS n;
CREATE INDEX ON sales (customer_id, sold_on);
CREATE VIEW keyed_sales AS
    SELECT s.id, coalesce(d.customer_sk, -1) AS customer_sk, s.amount
    FROM sales s LEFT JOIN LATERAL dim_customer_as_of(s.sold_on) d ON d.customer_id = s.customer_id;

\timing on
\echo 'The fact table is a flow on a view that gives each sale the version that was valid on its day.'
SELECT cdc_scd.create_flow('fact_sales', 'keyed_sales', keys => 'id');
\timing off

CREATE VIEW sales_by_city AS
    SELECT city, sum(amount) AS amount FROM fact_sales JOIN dim_customer USING (customer_sk) GROUP BY city ORDER BY city;
\echo
TABLE sales_by_city;

\echo 'Two late events: customer 4 moved to Bern in May, and customer 100002 lives in Riga.'
INSERT INTO customer_feed VALUES (4, 'Customer 4', 'Bern', 'U', '2025-05-01'), (100002, 'Customer 100002', 'Riga', 'I', '2025-12-01');

\timing on
\echo 'The dimension takes them. Then only the five facts whose key changed are written.'
SELECT * FROM cdc_scd.apply('dim_customer');
SELECT * FROM cdc_scd.apply('fact_sales');
\timing off

\echo
TABLE sales_by_city;

SET client_min_messages = warning;
CALL cdc_scd.run();
