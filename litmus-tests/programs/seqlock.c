// A sequence lock. A reader tries again if the count was odd, or has changed while it read.
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

// A reader keeps its loads of the data before its second look at the count with this fence.
#ifndef VALIDATE
#define VALIDATE memory_order_acquire
#endif

struct point {
    int x;
    int y;
};

static atomic_uint count;
static atomic_int shared_x;
static atomic_int shared_y;

static void write_point(struct point point)
{
    unsigned start = atomic_load_explicit(&count, memory_order_relaxed);
    atomic_store_explicit(&count, start + 1, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
    atomic_store_explicit(&shared_x, point.x, memory_order_relaxed);
    atomic_store_explicit(&shared_y, point.y, memory_order_relaxed);
    atomic_store_explicit(&count, start + 2, memory_order_release);
}

static struct point read_point(void)
{
    for (;;) {
        struct point point;
        unsigned before = atomic_load_explicit(&count, memory_order_acquire);
        point.x = atomic_load_explicit(&shared_x, memory_order_relaxed);
        point.y = atomic_load_explicit(&shared_y, memory_order_relaxed);
        atomic_thread_fence(VALIDATE);
        unsigned after = atomic_load_explicit(&count, memory_order_relaxed);
        if (before % 2 == 0 && before == after)
            return point;
    }
}

static void *writer(void *unused)
{
    write_point((struct point){1, 1});
    write_point((struct point){2, 2});
    return NULL;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, writer, NULL);
    struct point point = read_point();
    assert(point.x == point.y);
    pthread_join(thread, NULL);
    return 0;
}
