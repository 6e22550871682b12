-- Prints the rows that are wrong or missing. A crash may lose the whole transaction, unless it was acknowledged.
\set committed `test -e committed && echo true || echo false`
select 'wrong', * from (table accounts except all table expected) as rows order by id;
select 'missing', * from (table expected except all table accounts) as rows
  where :committed or exists (table accounts) order by id;
