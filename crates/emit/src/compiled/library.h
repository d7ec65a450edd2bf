
/* ---- What the code of a test can use: its instance's memory, and the library. ---- */

#if !defined(__LP64__) || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "tests in C need a little-endian target whose long and pointers have 64 bits"
#endif

/* Published tests leave types out, and keep pointers in numbers. Compilers have come to refuse that
 * unless they are told. */
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wunknown-warning-option"
#pragma GCC diagnostic ignored "-Wimplicit-int"
#pragma GCC diagnostic ignored "-Wincompatible-pointer-types"
#pragma GCC diagnostic ignored "-Wincompatible-function-pointer-types"
#pragma GCC diagnostic ignored "-Wint-conversion"
#pragma GCC diagnostic ignored "-Wint-to-pointer-cast"
#pragma GCC diagnostic ignored "-Wpointer-to-int-cast"
#pragma GCC diagnostic ignored "-Wreturn-mismatch"
#pragma GCC diagnostic ignored "-Wreturn-type"
#pragma GCC diagnostic ignored "-Wunused-value"
#pragma GCC diagnostic error "-Wimplicit-function-declaration"
#undef linux
#undef unix

#ifdef __clang__
const char litmus_compiler[] = __VERSION__;
#define LITMUS_DISTINCT
#else
const char litmus_compiler[] = "gcc " __VERSION__;
/* Functions that are alike stay apart, so that a fault is placed in its own thread. */
#define LITMUS_DISTINCT __attribute__((no_icf))
#endif

#define LITMUS_FUNCTION static LITMUS_DISTINCT
#define LITMUS_INLINE static inline __attribute__((always_inline))
#define LITMUS_COUNT(array) (sizeof(array) / sizeof *(array))
#define LITMUS_OPAQUE(size) \
    struct __attribute__((aligned((size) % 8 ? 4 : 8))) { int first; char rest[(size) - 4]; }

/* A location that a thread may allocate. Its size is made 0 once it is taken. */
struct litmus_allocation {
    unsigned long location;
    unsigned long size;
};

/* One instance of one thread. */
struct litmus_thread {
    /* The instance's memory, and each location's offset in it. */
    char *memory;
    const unsigned long *offsets;
    /* What suspends it, if it is folded. */
    struct litmus_fiber *fiber;
    /* The variables that outlast their blocks, such as those of the final state. */
    long *variables;
    /* The address of each _Thread_local variable. */
    void **own;
    struct litmus_allocation *allocations;
    unsigned long allocation_count;
};

/* These make the function that runs one instance, and leaves its part of the state in `results`. */
#define LITMUS_INSTANCE(name)                                                         \
    LITMUS_FUNCTION inline void name(char *litmus_memory, const unsigned long *litmus_offsets, \
                                     long *litmus_results, struct litmus_fiber *litmus_fiber)
#define LITMUS_BEGIN                                                                  \
    struct litmus_thread litmus_thread = {litmus_memory, litmus_offsets, litmus_fiber}; \
    struct litmus_thread *litmus_self = &litmus_thread
#define LITMUS_VARIABLES(...)                \
    long litmus_variables[] = {__VA_ARGS__}; \
    litmus_self->variables = litmus_variables
#define LITMUS_THREAD_LOCALS(count)      \
    void *litmus_own_addresses[count]; \
    litmus_self->own = litmus_own_addresses
#define LITMUS_ALLOCATIONS(...)                                    \
    struct litmus_allocation litmus_allocations[] = {__VA_ARGS__}; \
    litmus_self->allocations = litmus_allocations;                 \
    litmus_self->allocation_count = LITMUS_COUNT(litmus_allocations)

/* The places that names stand for. Each has the type of a `carrier`, which is never evaluated. */
#define litmus_location(index) ((void *)(litmus_self->memory + litmus_self->offsets[index]))
#define litmus_shared(index, carrier) (*(__typeof__(carrier) *)litmus_location(index))
#define litmus_own(index, carrier) (*(__typeof__(carrier) *)litmus_self->own[index])
#define litmus_variable(index, carrier) (*(__typeof__(carrier) *)&litmus_self->variables[index])

/* Gives a kept variable its first value. */
#define litmus_keep(index, carrier, ...) \
    ((__typeof__(carrier))(litmus_self->variables[index] = (long)(__typeof__(carrier))(__VA_ARGS__)))
#define litmus_keep_inferred(index, ...) \
    ({ __auto_type litmus_value = (__VA_ARGS__); litmus_keep(index, litmus_value, litmus_value); })

/* A thread that cannot go on says why and where, and then traps. */
enum { LITMUS_ASSERTION = 1, LITMUS_ABORT, LITMUS_OUT_OF_OBJECTS, LITMUS_BAD_CALL };
volatile unsigned long litmus_mishap;

LITMUS_INLINE void litmus_stop(int kind, unsigned long line)
{
    litmus_mishap = line << 8 | kind;
    __builtin_trap();
}

#define assert(...) ((__VA_ARGS__) ? (void)0 : litmus_stop(LITMUS_ASSERTION, __LINE__))
#define abort() litmus_stop(LITMUS_ABORT, __LINE__)
#define __VERIFIER_assert assert
#define __VERIFIER_error abort
#define __builtin_unreachable abort
#define __builtin_trap() abort()

/* A pointer to a function holds its number, and each thread has a table of its own copies. */
LITMUS_INLINE void *litmus_function(void *const *table, unsigned long count, long address, int line)
{
    unsigned long index = address - LITMUS_FIRST_FUNCTION;
    if (index >= count || !table[index])
        litmus_stop(LITMUS_BAD_CALL, line);
    return table[index];
}

#define litmus_callee(table, ...)    \
    ((__typeof__(&*(__VA_ARGS__))) \
         litmus_function(table, LITMUS_COUNT(table), (long)(__VA_ARGS__), __LINE__))

/* Each instance's locations start as 0, so calloc has nothing more to do, and free nothing at all. */
LITMUS_INLINE void *litmus_allocate(struct litmus_thread *litmus_self, unsigned long size, int line)
{
    for (unsigned long index = 0; index < litmus_self->allocation_count; index++) {
        struct litmus_allocation *allocation = &litmus_self->allocations[index];
        if (allocation->size == size) {
            allocation->size = 0;
            return litmus_location(allocation->location);
        }
    }
    litmus_stop(LITMUS_OUT_OF_OBJECTS, line);
    return 0;
}

#define malloc(size) litmus_allocate(litmus_self, size, __LINE__)
#define calloc(count, size) malloc((unsigned long)(count) * (size))
#define aligned_alloc(alignment, size) ((void)(alignment), malloc(size))
#define free(pointer) ((void)(pointer))
#define memset(...) __builtin_memset(__VA_ARGS__)
#define memcpy(...) __builtin_memcpy(__VA_ARGS__)
#define memmove(...) __builtin_memmove(__VA_ARGS__)
#define pthread_equal(one, other) ((one) == (other))

enum { NULL = 0, false = 0, true = 1 };
enum {
    memory_order_relaxed = __ATOMIC_RELAXED,
    memory_order_consume = __ATOMIC_CONSUME,
    memory_order_acquire = __ATOMIC_ACQUIRE,
    memory_order_release = __ATOMIC_RELEASE,
    memory_order_acq_rel = __ATOMIC_ACQ_REL,
    memory_order_seq_cst = __ATOMIC_SEQ_CST,
};

/* The type that `p` points to, without its qualifiers, and a value converted to that. */
#define LITMUS_TARGET(p) __typeof__((void)0, *(p))
#define LITMUS_FOR(p, value) ((LITMUS_TARGET(p))(value))
/* The builtins add to a pointer in bytes, and C11 in elements. Without objects those have 8. */
#define LITMUS_IS_POINTER(value) (__builtin_classify_type(value) == __builtin_classify_type((void *)0))
#define LITMUS_STEP(p) \
    (!LITMUS_IS_POINTER(*(p)) ? 1 : LITMUS_HAS_OBJECTS ? (long)(LITMUS_FOR(p, 0) + 1) : 8)

/* What is expected may be kept at another type than the object's. */
#define litmus_compare_exchange(p, expected, desired, is_weak, order, failure)                 \
    ({                                                                                         \
        __auto_type litmus_expected = (expected);                                              \
        LITMUS_TARGET(p) litmus_desired = LITMUS_FOR(p, desired);                              \
        LITMUS_TARGET(p) litmus_found = LITMUS_FOR(p, *litmus_expected);                       \
        _Bool litmus_wrote =                                                                   \
            __atomic_compare_exchange_n(p, &litmus_found, litmus_desired, is_weak, order, failure); \
        if (!litmus_wrote)                                                                     \
            *litmus_expected = LITMUS_FOR(litmus_expected, litmus_found);                      \
        litmus_wrote;                                                                          \
    })

#define atomic_init(p, value) ((void)(*(p) = LITMUS_FOR(p, value)))
#define atomic_thread_fence(order) __atomic_thread_fence(order)
#define atomic_signal_fence(order) __atomic_signal_fence(order)
#define atomic_load_explicit(p, order) __atomic_load_n(p, order)
#define atomic_store_explicit(p, value, order) __atomic_store_n(p, LITMUS_FOR(p, value), order)
#define atomic_exchange_explicit(p, value, order) __atomic_exchange_n(p, LITMUS_FOR(p, value), order)
#define atomic_flag_test_and_set_explicit(p, order) __atomic_test_and_set(p, order)
#define atomic_flag_clear_explicit(p, order) __atomic_clear(p, order)
#define atomic_fetch_add_explicit(p, n, order) __atomic_fetch_add(p, (n) * LITMUS_STEP(p), order)
#define atomic_fetch_sub_explicit(p, n, order) __atomic_fetch_sub(p, (n) * LITMUS_STEP(p), order)
#define atomic_fetch_and_explicit(p, bits, order) __atomic_fetch_and(p, bits, order)
#define atomic_fetch_or_explicit(p, bits, order) __atomic_fetch_or(p, bits, order)
#define atomic_fetch_xor_explicit(p, bits, order) __atomic_fetch_xor(p, bits, order)
#define atomic_fetch_nand_explicit(p, bits, order) __atomic_fetch_nand(p, bits, order)
#define atomic_compare_exchange_strong_explicit(p, expected, desired, order, failure) \
    litmus_compare_exchange(p, expected, desired, 0, order, failure)
#define atomic_compare_exchange_weak_explicit(p, expected, desired, order, failure) \
    litmus_compare_exchange(p, expected, desired, 1, order, failure)

#define atomic_load(p) atomic_load_explicit(p, __ATOMIC_SEQ_CST)
#define atomic_store(p, value) atomic_store_explicit(p, value, __ATOMIC_SEQ_CST)
#define atomic_exchange(p, value) atomic_exchange_explicit(p, value, __ATOMIC_SEQ_CST)
#define atomic_flag_test_and_set(p) atomic_flag_test_and_set_explicit(p, __ATOMIC_SEQ_CST)
#define atomic_flag_clear(p) atomic_flag_clear_explicit(p, __ATOMIC_SEQ_CST)
#define atomic_fetch_add(p, n) atomic_fetch_add_explicit(p, n, __ATOMIC_SEQ_CST)
#define atomic_fetch_sub(p, n) atomic_fetch_sub_explicit(p, n, __ATOMIC_SEQ_CST)
#define atomic_fetch_and(p, bits) atomic_fetch_and_explicit(p, bits, __ATOMIC_SEQ_CST)
#define atomic_fetch_or(p, bits) atomic_fetch_or_explicit(p, bits, __ATOMIC_SEQ_CST)
#define atomic_fetch_xor(p, bits) atomic_fetch_xor_explicit(p, bits, __ATOMIC_SEQ_CST)
#define atomic_fetch_nand(p, bits) atomic_fetch_nand_explicit(p, bits, __ATOMIC_SEQ_CST)
#define atomic_compare_exchange_strong(p, expected, desired) \
    litmus_compare_exchange(p, expected, desired, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
#define atomic_compare_exchange_weak(p, expected, desired) \
    litmus_compare_exchange(p, expected, desired, 1, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)

/* A mutex is what it is to the simulator: an int that is 1 while it is held. */
enum { LITMUS_BUSY = 16 };

LITMUS_INLINE int litmus_trylock(void *mutex)
{
    int unlocked = 0;
    _Bool is_taken =
        __atomic_compare_exchange_n((int *)mutex, &unlocked, 1, 0, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
    return is_taken ? 0 : LITMUS_BUSY;
}

#define pthread_mutex_init(mutex, attributes) (*(int *)(mutex) = 0)
#define pthread_mutex_trylock(mutex) litmus_trylock(mutex)
#define pthread_mutex_unlock(mutex) (__atomic_store_n((int *)(mutex), 0, __ATOMIC_RELEASE), 0)
#define pthread_mutex_lock(mutex) litmus_lock(mutex, (void)0)
#define litmus_lock(mutex, meanwhile)        \
    ({                                       \
        void *litmus_mutex = (mutex);        \
        while (litmus_trylock(litmus_mutex)) \
            meanwhile;                       \
        0;                                   \
    })
