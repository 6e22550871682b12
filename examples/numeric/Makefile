CFLAGS = -O2 -g

all: plain hardened

plain: matmul.c
	$(CC) $(CFLAGS) -o $@ $<

hardened: matmul.c
	$(CC) $(CFLAGS) -DHARDENED -o $@ $<
