
/* ---- What every file starts with. ---- */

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
#define LITMUS_COMPILER __VERSION__
#define LITMUS_DISTINCT
#else
#define LITMUS_COMPILER "gcc " __VERSION__
/* Functions that are alike stay apart, so that a fault is placed in its own thread. */
#define LITMUS_DISTINCT __attribute__((no_icf))
#endif

#define LITMUS_INLINE static inline __attribute__((always_inline))
#define LITMUS_COUNT(array) (sizeof(array) / sizeof *(array))
#define LITMUS_OPAQUE(size) \
    struct __attribute__((aligned((size) % 8 ? 4 : 8))) { int first; char rest[(size) - 4]; }
