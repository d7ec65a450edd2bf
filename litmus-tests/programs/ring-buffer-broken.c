// The consumer hands a slot back without a release, so the producer may overwrite it too soon.
#define HAND_BACK memory_order_relaxed
#include "ring-buffer.c"
