CFLAGS ?= -O2
FREESTANDING = -std=gnu99 -ffreestanding -fno-pie -fno-stack-protector -fomit-frame-pointer -fno-strict-aliasing
DRIVER = start.S driver.c histogram.c log.c platform.c devices.c support.c
HEADERS = board.h core.h driver.h machine.h platform.h

run.elf: $(DRIVER) $(HEADERS) tests.c run.ld Makefile
	$(CC) $(TESTS_ARCH) $(FREESTANDING) $(CFLAGS) -c -o tests.o tests.c
	$(CC) $(DRIVER_ARCH) $(FREESTANDING) $(CFLAGS) -nostdlib -static -Wl,--build-id=none -T run.ld -o $@ $(DRIVER) tests.o $(LDFLAGS)
	rm tests.o

clean:
	rm -f run.elf
