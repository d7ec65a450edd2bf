// Treiber's stack (1986). Nodes are freed only at the end, since a thread may still look at one that
// another has popped.
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { THREADS = 2 };

struct node {
    int value;
    struct node *next;
};

static _Atomic(struct node *) top;

static void push(int value)
{
    struct node *node = malloc(sizeof *node);
    node->value = value;
    struct node *old = atomic_load_explicit(&top, memory_order_acquire);
    do {
        node->next = old;
    } while (!atomic_compare_exchange_strong_explicit(&top, &old, node, memory_order_acq_rel,
                                                      memory_order_acquire));
}

static struct node *pop(void)
{
    struct node *node = atomic_load_explicit(&top, memory_order_acquire);
    while (node && !atomic_compare_exchange_weak_explicit(&top, &node, node->next,
                                                          memory_order_acq_rel, memory_order_acquire))
        ;
    return node;
}

static void *work(void *value)
{
    push((int)(long)value);
    struct node *node = pop();
    assert(node && node->value > 0);
#ifdef FREE_AT_ONCE
    free(node);
    node = NULL;
#endif
    return node;
}

int main(void)
{
    pthread_t workers[THREADS];
    void *popped[THREADS];
    for (long i = 0; i < THREADS; i++)
        pthread_create(&workers[i], NULL, work, (void *)(i + 1));
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i], &popped[i]);
    assert(pop() == NULL);
    for (int i = 0; i < THREADS; i++)
        free(popped[i]);
    return 0;
}
