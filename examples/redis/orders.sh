#!/bin/sh
# Prints 300 orders, each after its key. They are long enough for Redis to compress them in its dump.
awk 'BEGIN {
  for (n = 1; n <= 300; n++) {
    printf "order:%03d", n
    for (item = 1; item <= 12; item++) printf " item %d at %d cents,", (n * item) % 97, (n + item) % 89
    print ""
  }
}'
