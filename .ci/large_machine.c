/* Linked into an export with --wrap, this plays a machine on which the process may use CPUs 2000 to
 * 2007, four to a core. It prints each CPU that a thread is pinned to, and pins nothing. */
#define _GNU_SOURCE
#include <errno.h>
#include <sched.h>
#include <stdio.h>

enum { FIRST = 2000, COUNT = 8, PER_CORE = 4 };

FILE *__real_fopen(const char *path, const char *mode);

int __wrap_sched_getaffinity(pid_t process, size_t size, cpu_set_t *set)
{
    (void)process;
    if (size < CPU_ALLOC_SIZE(FIRST + COUNT)) {
        errno = EINVAL;
        return -1;
    }
    CPU_ZERO_S(size, set);
    for (int cpu = FIRST; cpu < FIRST + COUNT; cpu++)
        CPU_SET_S(cpu, size, set);
    return 0;
}

int __wrap_sched_setaffinity(pid_t process, size_t size, const cpu_set_t *set)
{
    (void)process;
    for (size_t cpu = 0; cpu < 8 * size; cpu++) {
        if (CPU_ISSET_S(cpu, size, set))
            fprintf(stderr, "%zu\n", cpu);
    }
    return 0;
}

FILE *__wrap_fopen(const char *path, const char *mode)
{
    int cpu;
    if (sscanf(path, "/sys/devices/system/cpu/cpu%d/topology", &cpu) != 1)
        return __real_fopen(path, mode);
    int first = cpu - cpu % PER_CORE;
    FILE *siblings = tmpfile();
    fprintf(siblings, "%d-%d\n", first, first + PER_CORE - 1);
    rewind(siblings);
    return siblings;
}
