// The reader has no fence, so its second look at the count may miss a write whose data it has read.
#define VALIDATE memory_order_relaxed
#include "seqlock.c"
