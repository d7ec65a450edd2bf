# Builds run.exe, which runs every test and prints a log. CC, CFLAGS and LDFLAGS are honoured.
CFLAGS ?= -O2

run.exe: driver.c driver.h tests.c
	$(CC) -std=gnu99 $(CFLAGS) -fomit-frame-pointer -fno-strict-aliasing -pthread -o $@ driver.c tests.c $(LDFLAGS)

clean:
	rm -f run.exe
