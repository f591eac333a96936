-- Reaches the planner, the B-trees, the pager, the sorter and the built-in functions.
PRAGMA foreign_keys = ON;
PRAGMA cache_size = 10;
CREATE TABLE kind(id INTEGER PRIMARY KEY, name TEXT UNIQUE COLLATE NOCASE);
CREATE TABLE item(id INTEGER PRIMARY KEY, kind REFERENCES kind ON DELETE CASCADE, name TEXT,
                  price REAL CHECK (price >= 0), data BLOB, twice AS (price * 2));
CREATE TABLE log(what TEXT, id INT, PRIMARY KEY (what, id)) WITHOUT ROWID;
CREATE TRIGGER gone AFTER DELETE ON item BEGIN INSERT INTO log VALUES ('gone', old.id); END;
WITH RECURSIVE n(i) AS (VALUES (0) UNION ALL SELECT i + 1 FROM n WHERE i < 16)
  INSERT INTO kind SELECT i, char(65 + i, 228, 8364) FROM n;
WITH RECURSIVE n(i, r) AS (
  VALUES (1, 1) UNION ALL SELECT i + 1, (r * 1103515245 + 12345) % 2147483648 FROM n WHERE i < 5000)
  INSERT INTO item SELECT i, r % 17, printf('%08x-%s', r, i), r % 10007 / 8.0, zeroblob(r % 300) FROM n;
CREATE INDEX by_name ON item(name DESC);
CREATE INDEX by_price ON item(kind, price) WHERE price > 100;
ANALYZE;
SELECT k.name, count(*), sum(price), avg(twice), min(i.name), max(length(data))
  FROM item i JOIN kind k ON k.id = i.kind GROUP BY 1 HAVING count(*) > 1 ORDER BY 3 DESC;
SELECT id, rank() OVER w, lag(price) OVER w, sum(price) OVER (w ROWS 2 PRECEDING)
  FROM item WHERE id % 250 = 0 WINDOW w AS (PARTITION BY kind % 3 ORDER BY price, id);
SELECT name FROM item WHERE name GLOB '1[a-c]*7' OR name LIKE '%ABC%' ORDER BY 1 LIMIT 20;
SELECT kind FROM item WHERE price < 9 INTERSECT SELECT id FROM kind EXCEPT SELECT 3;
SELECT k.id, i.id FROM kind k FULL JOIN (SELECT * FROM item WHERE id < 9) i ON i.kind = k.id ORDER BY 1, 2;
EXPLAIN QUERY PLAN SELECT * FROM item WHERE kind IN (1, 2) AND price > 100;
BEGIN;
UPDATE item SET price = price + 1, data = name || name WHERE id % 3 = 0;
SAVEPOINT inner_one;
DELETE FROM item;
ROLLBACK TO inner_one;
DELETE FROM kind WHERE id % 4 = 0 RETURNING id, name;
COMMIT;
INSERT INTO kind VALUES (1, 'x') ON CONFLICT (id) DO UPDATE SET name = excluded.name || name;
INSERT INTO item(kind, price) VALUES (99, 1);
INSERT INTO item(kind, price) VALUES (1, -1);
ALTER TABLE item RENAME COLUMN data TO bytes;
VACUUM;
PRAGMA integrity_check;
SELECT count(*), total(price), sum(length(bytes)), (SELECT count(*) FROM log) FROM item;
SELECT 9223372036854775807 + 1, -9223372036854775807 * 3, 7 / 2, -7 % 3, 1 << 62, 1e308 * 10, 0.1 + 0.2;
SELECT abs(-9223372036854775807 - 1);
SELECT round(2.675, 2), sin(1), tan(1), acos(0.5), atan2(1, -2), sinh(1), pow(2, 0.5), ln(9), ceil(-1.5);
SELECT hex('ä€'), quote(x'00ff'), substr('abcdef', -3, 2), replace('aXbX', 'X', '--'), CAST('12e1x' AS REAL);
SELECT printf('%,d %10.4e %-6s| %q', 1234567, 12345.678, 'ab', 'it''s');
SELECT datetime('2000-02-28 12:00', '+36 hours'), julianday('1970-01-01'), strftime('%j %W', '2024-12-31');
SELECT fullkey, type, atom FROM json_tree(json_set('{"a":[1,2.5,{"b":null}]}', '$.c', 'new'));
