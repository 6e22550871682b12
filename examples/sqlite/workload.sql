CREATE TABLE entry (id INTEGER PRIMARY KEY, account INTEGER, cents INTEGER, memo TEXT);
CREATE INDEX entry_by_account ON entry (account);

WITH RECURSIVE counter (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 5000)
INSERT INTO entry SELECT n, n * 7919 % 97, n * n % 10007, printf('entry %d', n) FROM counter;

UPDATE entry SET cents = -cents WHERE account % 3 = 0;
DELETE FROM entry WHERE id % 11 = 0;

SELECT account, count(*), sum(cents) FROM entry GROUP BY account;
SELECT 'check: ' || integrity_check FROM pragma_integrity_check;
