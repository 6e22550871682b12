-- Fills the table in one transaction. The file "committed" records that PostgreSQL has acknowledged it.
begin;
insert into accounts select n, 'owner ' || md5(n::text), n * 7919 % 100000 from generate_series(1, 3000) as n;
update accounts set cents = cents + 250 where id % 10 = 0;
commit;
\! touch committed
select count(*), sum(cents) from accounts;
checkpoint;
