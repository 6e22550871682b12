create table accounts (id integer primary key, owner text not null, cents bigint not null);

create view expected as
  select n as id, 'owner ' || md5(n::text) as owner, n * 7919 % 100000 + case when n % 10 = 0 then 250 else 0 end as cents
  from generate_series(1, 3000) as n;
