// The last owner has no fence, so another's use of the object need not happen before it is freed.
#define BEFORE_FREE memory_order_relaxed
#include "reference-count.c"
