# Builds run.exe, which runs every test and prints a log. CC, CFLAGS and LDFLAGS are honoured.
CFLAGS ?= -O2
SOURCES = driver.c histogram.c log.c platform.c tests.c $(THREADS)

run.exe: $(SOURCES) core.h driver.h platform.h
	$(CC) -std=gnu99 $(CFLAGS) -fomit-frame-pointer -fno-strict-aliasing $(THREAD_FLAGS) -pthread -o $@ $(SOURCES) $(LDFLAGS)

clean:
	rm -f run.exe
