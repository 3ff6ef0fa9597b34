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
