/* Counts the final states of a test.
 *
 * Reading a state slot by slot, filtering it and finding its row takes hundreds of instructions. But
 * nearly every test ends with a few small numbers. Those are packed into one word, the instance's
 * key, and a cache leads from a key that has been seen before straight to its row. */
#include "core.h"

enum {
    MAX_STATES = 1 << 15,
    MAX_BUCKETS = 1 << 12,
    /* Clearing the buckets should cost little beside the run, so there is one for so many outcomes. */
    OUTCOMES_FOR_A_BUCKET = 16,
    /* A key has this many bits for each slot. */
    KEY_BITS = 4,
    CACHED_KEYS = 128,
    /* A word this near to a location, in a slot that may hold an address, is an offset from it.
     * Each test's memory is kept this far from its numbers. */
    ADDRESS_REACH = 1 << 20,
};

static const struct test *test;
static const struct frames *frames;

/* The rows in the order in which they were seen, and by their hashes. */
static struct row *first_row;
static struct row **end_of_rows;
static int row_count;
static struct row **buckets;
static uint32_t bucket_count;
/* It counts the states that the filter leaves out, and is never printed. */
static struct row *filtered_out;
/* Every slot of the state that is being counted. */
static struct value *final_state;

/* Whether the test has few enough slots for a key, and none that may hold an address. */
static bool has_keys;
static uintptr_t keys[MAX_INSTANCES];
static struct cached_key {
    uintptr_t key;
    /* A null pointer, if the entry is unused. */
    struct row *row;
} cache[CACHED_KEYS];

/* The words of one slot in all the instances of a sweep. */
struct column {
    const char *first;
    int stride;
    int size;
};

/* The column of a slot that is no constant. A frame holds whole registers. */
static struct column column_of(const struct slot *slot, const struct layout *layout)
{
    if (slot->source == FRAME) {
        const struct frames *own = &frames[slot->owner];
        return (struct column){own->first + slot->offset, own->size, sizeof(uintptr_t)};
    }
    const char *location = layout->memory + test->offset[slot->owner];
    return (struct column){location + slot->offset, layout->stride, slot->size};
}

static inline uint64_t load(const char *address, int size)
{
    switch (size) {
    case 1:
        return *(const uint8_t *)address;
    case 2:
        return *(const uint16_t *)address;
    case 4:
        return *(const uint32_t *)address;
    default:
        return *(const uint64_t *)address;
    }
}

/* A word as an offset from the nearest location, if one is in reach, or else as a number. */
static struct value as_address(int64_t word, const char *memory)
{
    struct value value = {.location = NO_LOCATION, .number = word};
    intptr_t nearest = ADDRESS_REACH;
    for (int location = 0; location < test->locations; location++) {
        intptr_t offset = (uintptr_t)word - (uintptr_t)(memory + test->offset[location]);
        if (offset > -nearest && offset < nearest) {
            nearest = offset < 0 ? -offset : offset;
            value = (struct value){.location = location, .number = offset};
        }
    }
    return value;
}

/* The bits of a word that a slot shows, extended as its type says. */
static int64_t shown_bits(const struct slot *slot, int64_t word)
{
    int unused = 64 - slot->bits;
    uint64_t at_top = (uint64_t)(word >> slot->shift) << unused;
    return slot->is_signed ? (int64_t)at_top >> unused : (int64_t)(at_top >> unused);
}

static struct value final_value(const struct slot *slot, const struct layout *layout, int instance)
{
    struct value value = slot->constant;
    if (slot->source != CONSTANT) {
        struct column column = column_of(slot, layout);
        value.number = load(column.first + column.stride * instance, column.size);
        /* A register of 32 bits stands for one of 64 that has its sign extended. */
        if (slot->source == FRAME)
            value.number = (intptr_t)value.number;
        if (slot->may_be_address)
            value = as_address(value.number, layout->memory + layout->stride * instance);
    }
    if (value.location == NO_LOCATION)
        value.number = shown_bits(slot, value.number);
    return value;
}

static struct row *new_row(void)
{
    struct row *row = platform_allocate(sizeof(struct row) + sizeof(struct value) * test->shown);
    row->count = 0;
    row->next = NULL;
    return row;
}

static bool is_final_state(const struct row *row)
{
    for (int slot = 0; slot < test->shown; slot++) {
        const struct value *own = &row->state[slot];
        if (own->number != final_state[slot].number || own->location != final_state[slot].location)
            return false;
    }
    return true;
}

/* The bucket of the final state, by Jenkins's hash of shifts and additions. */
static struct row **bucket_of_final_state(void)
{
    uint32_t hash = 0;
    for (int slot = 0; slot < test->shown; slot++) {
        uint64_t word = (uint64_t)final_state[slot].number + (uint64_t)final_state[slot].location;
        hash += (uint32_t)word + (uint32_t)(word >> 32);
        hash += hash << 10;
        hash ^= hash >> 6;
    }
    hash ^= hash >> 16;
    return &buckets[hash & (bucket_count - 1)];
}

/* The row for the final state of one instance. It is added if there is none yet. */
static struct row *row_of(const struct layout *layout, int instance)
{
    for (int slot = 0; slot < test->slots; slot++)
        final_state[slot] = final_value(&test->slot[slot], layout, instance);
    if (!test->keeps(final_state))
        return filtered_out;

    struct row **bucket = bucket_of_final_state();
    for (struct row *row = *bucket; row; row = row->next_in_bucket) {
        if (is_final_state(row))
            return row;
    }
    row_count++;
    if (row_count > MAX_STATES)
        platform_fail("too many states");
    struct row *row = new_row();
    for (int slot = 0; slot < test->shown; slot++)
        row->state[slot] = final_state[slot];
    row->next_in_bucket = *bucket;
    *bucket = row;
    *end_of_rows = row;
    end_of_rows = &row->next;
    return row;
}

/* Shifts a column's words into the keys of so many instances, and gives all their bits together. */
static inline uintptr_t pack_words(const char *address, int stride, int size, int instances)
{
    uintptr_t all_bits = 0;
    for (uintptr_t *key = keys; key != keys + instances; key++) {
        uintptr_t word = (uintptr_t)load(address, size);
        all_bits |= word;
        *key = *key << KEY_BITS | word;
        address += stride;
    }
    return all_bits;
}

/* Gives each instance its key, and says whether every word has fitted. */
static bool pack_keys(const struct layout *layout)
{
    int instances = layout->instances;
    for (int instance = 0; instance < instances; instance++)
        keys[instance] = 0;
    uintptr_t all_bits = 0;
    for (int n = 0; n < test->slots; n++) {
        if (test->slot[n].source == CONSTANT)
            continue;
        struct column column = column_of(&test->slot[n], layout);
        /* The usual sizes have loops of their own, with no choice in them. */
        if (column.size == sizeof(uintptr_t))
            all_bits |= pack_words(column.first, column.stride, sizeof(uintptr_t), instances);
        else if (column.size == 4)
            all_bits |= pack_words(column.first, column.stride, 4, instances);
        else
            all_bits |= pack_words(column.first, column.stride, column.size, instances);
    }
    return all_bits >> KEY_BITS == 0;
}

static void count_by_keys(const struct layout *layout)
{
    int instances = layout->instances;
    for (int instance = 0; instance < instances; instance++) {
        uintptr_t key = keys[instance];
        /* These shifts bring the lowest bits of seven slots to different places. */
        uintptr_t hash = key ^ key >> 7;
        hash ^= hash >> 14;
        struct cached_key *entry = &cache[hash & (CACHED_KEYS - 1)];
        if (entry->key != key || !entry->row) {
            entry->key = key;
            entry->row = row_of(layout, instance);
        }
        entry->row->count++;
    }
}

void histogram_add(const struct layout *layout)
{
    if (has_keys && pack_keys(layout)) {
        count_by_keys(layout);
        return;
    }
    for (int instance = 0; instance < layout->instances; instance++)
        row_of(layout, instance)->count++;
}

static bool can_have_keys(void)
{
    for (int n = 0; n < test->slots; n++) {
        const struct slot *slot = &test->slot[n];
        bool is_too_wide = slot->source == MEMORY && (size_t)slot->size > sizeof(uintptr_t);
        if (slot->may_be_address || is_too_wide)
            return false;
    }
    return (size_t)test->slots * KEY_BITS <= 8 * sizeof(uintptr_t);
}

void histogram_start(const struct test *chosen_test, const struct frames *own, uint64_t outcomes)
{
    test = chosen_test;
    frames = own;
    first_row = NULL;
    end_of_rows = &first_row;
    row_count = 0;
    filtered_out = new_row();
    final_state = platform_allocate(sizeof(struct value) * test->slots);

    bucket_count = 1;
    while (bucket_count < MAX_BUCKETS && bucket_count * OUTCOMES_FOR_A_BUCKET < outcomes)
        bucket_count *= 2;
    buckets = platform_allocate(sizeof(struct row *) * bucket_count);
    for (uint32_t bucket = 0; bucket < bucket_count; bucket++)
        buckets[bucket] = NULL;

    has_keys = can_have_keys();
    for (int entry = 0; entry < CACHED_KEYS; entry++)
        cache[entry].row = NULL;
}

const struct row *histogram_rows(void)
{
    return first_row;
}
