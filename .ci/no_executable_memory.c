/* Loaded before the C library, this plays a system whose policy forbids making memory executable. */
#include <errno.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int mprotect(void *start, size_t length, int access)
{
    if (access & PROT_EXEC) {
        errno = EACCES;
        return -1;
    }
    return (int)syscall(SYS_mprotect, start, length, access);
}
