/* Prints a test's entry of the log, with no C library. */
#include "core.h"

/* A count is followed by spaces up to this width. */
enum { COUNT_WIDTH = 6 };

static void print(const char *text)
{
    platform_write(text);
}

/* Prints a number, and gives how many digits it has. */
static int print_unsigned(uint64_t number)
{
    char text[sizeof "18446744073709551615"];
    char *end = text + sizeof text - 1;
    char *start = end;
    *end = '\0';
    do {
        start--;
        *start = (char)('0' + number % 10);
        number /= 10;
    } while (number != 0);
    print(start);
    return (int)(end - start);
}

static void print_signed(int64_t number)
{
    if (number < 0)
        print("-");
    print_unsigned(number < 0 ? -(uint64_t)number : (uint64_t)number);
}

/* Prints a line of a key, `=` and a value, unless the value is a null pointer. */
static void print_key(const char *key, const char *value)
{
    if (!value)
        return;
    print(key);
    print("=");
    print(value);
    print("\n");
}

static void print_value(const struct test *test, const struct slot *slot, struct value value)
{
    print(slot->before);
    if (value.location != NO_LOCATION) {
        print(test->location[value.location].name);
        if (value.number > 0)
            print("+");
        if (value.number != 0)
            print_signed(value.number);
    } else if (slot->is_signed) {
        print_signed(value.number);
    } else {
        print_unsigned((uint64_t)value.number);
    }
    print(slot->after);
}

/* How many outcomes satisfy the condition's proposition, and how many do not. */
struct totals {
    uint64_t satisfying;
    uint64_t others;
};

static struct totals print_histogram(const struct test *test, const struct row *rows)
{
    uint64_t row_count = 0;
    for (const struct row *row = rows; row; row = row->next)
        row_count++;
    print("Histogram (");
    print_unsigned(row_count);
    print(" states)\n");

    struct totals totals = {0, 0};
    for (const struct row *row = rows; row; row = row->next) {
        bool satisfies = test->satisfies(row->state);
        if (satisfies)
            totals.satisfying += row->count;
        else
            totals.others += row->count;

        for (int width = print_unsigned(row->count); width < COUNT_WIDTH; width++)
            print(" ");
        /* The star marks what the test looks for: under `forall`, that is a state that fails. */
        bool is_sought = test->quantifier == FORALL ? !satisfies : satisfies;
        print(is_sought ? "*>" : ":>");
        for (int n = 0; n < test->shown; n++)
            print_value(test, &test->slot[n], row->state[n]);
        print("\n");
    }
    return totals;
}

static void print_verdict(const struct test *test, struct totals totals)
{
    bool is_negated = test->quantifier == NOT_EXISTS;
    uint64_t positive = is_negated ? totals.others : totals.satisfying;
    uint64_t negative = is_negated ? totals.satisfying : totals.others;
    bool holds = test->quantifier == EXISTS ? positive > 0 : negative == 0;

    print(holds ? "Ok" : "No");
    print("\n\nWitnesses\nPositive: ");
    print_unsigned(positive);
    print(", Negative: ");
    print_unsigned(negative);
    print("\nCondition ");
    print(test->condition);
    print(holds ? " is validated\n" : " is NOT validated\n");
}

/* `litmuskit compare` knows these keys, and the words "on 1 CPU". */
static void print_handicaps(const struct test *test, const struct circumstances *run)
{
    if (run->emulated_on) {
        print("Emulated=on ");
        print(run->emulated_on);
        print(", whose reorderings these are\n");
    }
    if (run->cores < test->threads) {
        print("Folded=");
        print_unsigned(test->threads);
        print(" threads on ");
        print_unsigned(run->cores);
        print(run->cores > 1 ? " CPUs\n" : " CPU, where no weak outcome can appear\n");
    }
}

static void print_observation(const struct test *test, struct totals totals)
{
    print("Observation ");
    print(test->name);
    if (totals.satisfying == 0)
        print(" Never ");
    else if (totals.others == 0)
        print(" Always ");
    else
        print(" Sometimes ");
    print_unsigned(totals.satisfying);
    print(" ");
    print_unsigned(totals.others);
    print("\n");
}

static void print_time(const struct test *test, uint64_t microseconds)
{
    uint64_t hundredths = (microseconds + 5000) / 10000;
    print("Time ");
    print(test->name);
    print(" ");
    print_unsigned(hundredths / 100);
    print(hundredths % 100 < 10 ? ".0" : ".");
    print_unsigned(hundredths % 100);
    print("\n");
}

void log_entry(const struct test *test, const struct row *rows, const struct circumstances *run)
{
    static const char *const KINDS[] = {
        [EXISTS] = " Allowed\n",
        [NOT_EXISTS] = " Forbidden\n",
        [FORALL] = " Required\n",
    };
    print("Test ");
    print(test->name);
    print(KINDS[test->quantifier]);
    struct totals totals = print_histogram(test, rows);
    print_verdict(test, totals);
    print_key("Hash", test->hash);
    print_key("Compiler", test->compiler);
    print_handicaps(test, run);
    print_observation(test, totals);
    if (run->has_time)
        print_time(test, run->microseconds);
    print("\n");
}
