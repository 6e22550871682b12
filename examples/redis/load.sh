#!/bin/sh
# Writes the orders, reads some back, and saves the dump. The file "saved" records that Redis has acknowledged that.
{
  sed 's/^\([^ ]*\) \(.*\)/SET \1 "\2"/' orders
  seq -f 'GET order:%03g' 1 10 300
} | redis-cli -p "$1"
reply=$(redis-cli -p "$1" save) || exit
echo "$reply"
[ "$reply" != OK ] || touch saved
