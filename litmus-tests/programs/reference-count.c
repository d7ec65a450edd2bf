// An object that is freed by whichever of its owners lets go last.
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

// The last owner waits for the others' uses with this fence.
#ifndef BEFORE_FREE
#define BEFORE_FREE memory_order_acquire
#endif

enum { THREADS = 2 };

struct shared {
    atomic_int owners;
    int value;
};

static struct shared *retain(struct shared *object)
{
    atomic_fetch_add_explicit(&object->owners, 1, memory_order_relaxed);
    return object;
}

static void release(struct shared *object)
{
    if (atomic_fetch_sub_explicit(&object->owners, 1, memory_order_release) == 1) {
        atomic_thread_fence(BEFORE_FREE);
        free(object);
    }
}

static void *use(void *argument)
{
    struct shared *object = argument;
    assert(object->value == 42);
    release(object);
    return NULL;
}

int main(void)
{
    struct shared *object = malloc(sizeof *object);
    atomic_init(&object->owners, 1);
    object->value = 42;
    pthread_t users[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&users[i], NULL, use, retain(object));
    release(object);
    for (int i = 0; i < THREADS; i++)
        pthread_join(users[i], NULL);
    return 0;
}
