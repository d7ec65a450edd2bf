/* The functions that a compiler calls by itself. They are here, and not taken from its library,
 * because that is usually built for a processor with more instructions. */
#include <stddef.h>
#include <stdint.h>

void *memcpy(void *to, const void *from, size_t size)
{
    char *target = to;
    const char *source = from;
    for (size_t n = 0; n < size; n++)
        target[n] = source[n];
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    char *target = to;
    for (size_t n = 0; n < size; n++)
        target[n] = (char)byte;
    return to;
}

#if defined(__riscv) && (!defined(__riscv_mul) || __riscv_xlen == 32)

uint64_t __muldi3(uint64_t left, uint64_t right)
{
    uint64_t product = 0;
    for (; right != 0; right >>= 1) {
        if (right & 1)
            product += left;
        left <<= 1;
    }
    return product;
}

/* Long division. It leaves the remainder in place of the dividend. */
static uint64_t divide(uint64_t *dividend, uint64_t divisor)
{
    uint64_t bit = 1;
    while (divisor < *dividend && divisor >> 63 == 0) {
        divisor <<= 1;
        bit <<= 1;
    }
    uint64_t quotient = 0;
    for (; bit != 0; bit >>= 1) {
        if (*dividend >= divisor) {
            *dividend -= divisor;
            quotient |= bit;
        }
        divisor >>= 1;
    }
    return quotient;
}

uint64_t __udivdi3(uint64_t dividend, uint64_t divisor)
{
    return divide(&dividend, divisor);
}

uint64_t __umoddi3(uint64_t dividend, uint64_t divisor)
{
    divide(&dividend, divisor);
    return dividend;
}

#endif

#if defined(__riscv) && __riscv_xlen == 32

uint32_t __mulsi3(uint32_t left, uint32_t right)
{
    uint32_t product = 0;
    for (; right != 0; right >>= 1) {
        if (right & 1)
            product += left;
        left <<= 1;
    }
    return product;
}

uint32_t __udivsi3(uint32_t dividend, uint32_t divisor)
{
    return (uint32_t)__udivdi3(dividend, divisor);
}

uint32_t __umodsi3(uint32_t dividend, uint32_t divisor)
{
    return (uint32_t)__umoddi3(dividend, divisor);
}

/* A compiler that saves space calls these three for shifts of 64 bits. They shift by one at a time,
 * which needs no call, and the empty statement keeps it from making one shift of the loop. */
uint64_t __ashldi3(uint64_t number, int count)
{
    for (; count > 0; count--) {
        number <<= 1;
        __asm__ volatile("" : "+r"(count));
    }
    return number;
}

uint64_t __lshrdi3(uint64_t number, int count)
{
    for (; count > 0; count--) {
        number >>= 1;
        __asm__ volatile("" : "+r"(count));
    }
    return number;
}

int64_t __ashrdi3(int64_t number, int count)
{
    for (; count > 0; count--) {
        number >>= 1;
        __asm__ volatile("" : "+r"(count));
    }
    return number;
}

#endif
