#!/bin/sh
# Usage: check.sh PORT FILE
# Prints the orders that are wrong. A crash may lose writes that were never acknowledged, so it prints the missing orders
# only if the driver has made FILE.
list='local lines = {}
for _, key in ipairs(redis.call("keys", "*")) do table.insert(lines, key .. " " .. redis.call("get", key)) end
return lines'
missing=
[ ! -e "$2" ] || missing='missing: %L'
redis-cli -p "$1" eval "$list" 0 | grep -a . | sort |
  diff -a --old-line-format="$missing" --new-line-format='wrong: %L' --unchanged-line-format= orders -
# A verifier that fails has seen an error, which a difference is not.
[ $? -le 1 ]
