-- The new library is installed, but ALTER EXTENSION has not run. The application goes on writing.
UPDATE customers SET city = 'Kobe', at = '2025-01-04' WHERE id = 1;
INSERT INTO feed VALUES (2, 'Riga', '2025-01-05', 'I');

-- And it migrates.
ALTER TABLE feed RENAME op TO operation;
ALTER TABLE feed RENAME TO landing;
ALTER TABLE customers ADD COLUMN zip int;
ALTER TABLE customers ALTER zip TYPE text USING 'Z' || zip;
CREATE TABLE customers_negative PARTITION OF customers FOR VALUES FROM (MINVALUE) TO (0);
CREATE UNIQUE INDEX short_lived ON customers (id, at);
DROP INDEX short_lived;
DROP TABLE unwanted_copy, gone;
ALTER TABLE swapped ADD id_new bigint, ADD v_new text;
UPDATE swapped SET id_new = id, v_new = v;
ALTER TABLE swapped DROP id, DROP v, ADD PRIMARY KEY (id_new);
ALTER TABLE swapped RENAME id_new TO id;
ALTER TABLE swapped RENAME v_new TO v;
