/* Every call of the C ABI but those in ledger.c and supplied_time.c, from C. A stall cannot change a result.
 */
#define _POSIX_C_SOURCE 199309L /* NOLINT(bugprone-reserved-identifier): for nanosleep */
#undef NDEBUG
#include <assert.h>
#include <fix_throttle.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* No margin, and no room for heartbeats. */
#define AS_WRITTEN "margin = '0s'\nheartbeat = '0s'\n"

static const uint64_t HOUR_NS = 3600000000000;
static const uint32_t UNKNOWN_FLAG = 1024;
static const uint8_t LIST_OF_TWO[] = "8=FIX.4.4\0019=10\00135=E\00173=2\00110=190\001";
static const uint8_t ORDER_FOR_A[] = "8=FIX.4.4\0019=10\00135=D\00155=A\00110=204\001";

static FtConfig *config_of(const char *toml) {
    FtConfig *config = NULL;
    assert(ft_config_parse(toml, &config) == FT_OK);
    return config;
}

static FtThrottle *throttle_of(const FtConfig *config) {
    FtThrottle *throttle = NULL;
    assert(ft_throttle_new(config, &throttle) == FT_OK);
    return throttle;
}

static uint64_t headroom(FtThrottle *throttle, uint64_t msg_type, uint32_t flags) {
    uint64_t count = 0;
    assert(ft_headroom(throttle, msg_type, 1, flags, &count) == FT_OK);
    return count;
}

static FtThrottle *throttle_from(const char *toml) {
    FtConfig *config = config_of(toml);
    FtThrottle *throttle = throttle_of(config);
    ft_config_free(config);
    return throttle;
}

static int fails(int32_t status, int32_t expected, const char *words) {
    return status == expected && strstr(ft_last_error(), words) != NULL;
}

static void verdicts(const FtConfig *config) {
    FtThrottle *throttle = throttle_of(config);
    uint64_t wait_ns = 0;
    char name[FT_NAME_CAPACITY];
    assert(fails(ft_refusal_wait_ns(throttle, &wait_ns), FT_ERROR_ARGUMENT, "nothing has been refused"));
    assert(headroom(throttle, 'D', 0) == 8 && headroom(throttle, 'F', 0) == 10 &&
           headroom(throttle, 'G', 0) == 4);
    assert(headroom(throttle, ft_msg_type("CA"), 0) == 8 &&
           headroom(throttle, ft_msg_type("CA"), FT_MASS_ACTION_CANCEL) == 10);

    assert(ft_admit(throttle, 'D', 3, 0) == FT_OK && ft_give_back(throttle) == FT_OK);
    assert(ft_admit_fix(throttle, LIST_OF_TWO, sizeof LIST_OF_TWO - 1) == FT_OK &&
           ft_book(throttle) == FT_OK);
    assert(fails(ft_admit_fix(throttle, LIST_OF_TWO, 20), FT_ERROR_MESSAGE, "cut short"));
    assert(ft_admit(throttle, ft_msg_type("AB"), 6, 0) == FT_OK && ft_book(throttle) == FT_OK);

    assert(ft_admit(throttle, 'D', 1, 0) == FT_REFUSED_LIMIT);
    assert(ft_refusal_wait_ns(throttle, &wait_ns) == FT_OK && wait_ns > 23 * HOUR_NS &&
           wait_ns <= 24 * HOUR_NS);
    assert(ft_refusal_limit(throttle, name, sizeof name) == FT_OK && strcmp(name, "daily") == 0);
    assert(fails(ft_refusal_limit(throttle, name, 5), FT_ERROR_BUFFER, "needs 6"));
    assert(ft_wait_ns(throttle, 'D', 9, 0, &wait_ns) == FT_OK && wait_ns == FT_NEVER);
    assert(ft_admit(throttle, 'D', 1, FT_RESEND) == FT_OK && ft_book(throttle) == FT_OK);
    assert(ft_refund(throttle, "daily", 4) == FT_OK && headroom(throttle, 'D', 0) == 3);
    assert(fails(ft_refund(throttle, "weekly", 4), FT_ERROR_ARGUMENT, "no limit \"weekly\""));
    assert(ft_pause(throttle, HOUR_NS) == FT_OK && ft_admit(throttle, 'F', 1, 0) == FT_REFUSED_PAUSED);
    assert(ft_unpause(throttle) == FT_OK && ft_admit(throttle, 'F', 1, 0) == FT_OK);
    assert(fails(ft_admit(throttle, ft_msg_type("far too long"), 1, 0), FT_ERROR_MESSAGE, "MsgType"));
    assert(fails(ft_admit(throttle, 'D', 1, UNKNOWN_FLAG), FT_ERROR_ARGUMENT, "flags 1024"));
    ft_throttle_free(throttle);
}

/* Returns how many messages are booked once a flood without ft_book has been refused. */
static uint64_t booked_by_a_refusal(const FtConfig *config, int in_batch) {
    FtThrottle *throttle = throttle_of(config);
    FtMonitor *monitor = NULL;
    FtCounters counters;
    int sent = 0;
    assert(ft_monitor_new(throttle, &monitor) == FT_OK && (!in_batch || ft_begin_batch(throttle) == FT_OK));
    while (sent < 99 && ft_admit(throttle, 'D', 1, 0) == FT_OK) {
        ++sent;
    }
    ft_throttle_free(throttle);
    assert(sent == 8 && ft_counters(monitor, &counters) == FT_OK && counters.refused_limit == 1);
    ft_monitor_free(monitor);
    return counters.admitted;
}

/* One of the ways in which a call on a throttle fails, or FT_OK after the last. */
static int32_t failing_call(FtThrottle *throttle, int way) {
    uint64_t number = 0;
    size_t length = 0;
    switch (way) {
    case 0:
        return ft_admit_fix(throttle, LIST_OF_TWO, 20);
    case 1:
        return ft_admit_fix(throttle, NULL, 20);
    case 2:
        return ft_admit(throttle, 0, 1, 0);
    case 3:
        return ft_admit(throttle, 'D', 1, UNKNOWN_FLAG);
    case 4:
        return ft_admit(throttle, 'D', 3, 0);
    case 5:
        return ft_wait_ns(throttle, 0, 1, 0, &number);
    case 6:
        return ft_headroom(throttle, 'D', 1, 0, NULL);
    case 7:
        return ft_refund(throttle, "no such limit", 1);
    case 8:
        return ft_snapshot(throttle, NULL, 0, &length);
    case 9:
        return ft_refusal_wait_ns(throttle, NULL);
    case 10:
        return ft_refusal_limit(throttle, NULL, 0);
    case 11:
        return ft_controller_new(throttle, NULL);
    case 12:
        return ft_monitor_new(throttle, NULL);
    case 13:
        return ft_is_halted(throttle, NULL);
    case 14:
        return ft_admit_fix_flags(throttle, LIST_OF_TWO, 20, 0);
    case 15:
        return ft_kill_switch_new(throttle, NULL);
    default:
        return FT_OK;
    }
}

static void a_failed_call_leaves_nothing_to_give_back(void) {
    for (int way = 0; way <= 15; ++way) {
        FtThrottle *throttle = throttle_from(AS_WRITTEN "limit = [{ name = 'a', rate = '2/h' }]");
        int sent = 0;
        assert(ft_begin_batch(throttle) == FT_OK);
        for (int tried = 0; tried < 10; ++tried) {
            sent += ft_admit(throttle, 'D', 1, 0) == FT_OK;
            assert(failing_call(throttle, way) != FT_OK && ft_give_back(throttle) == FT_OK);
        }
        assert(sent == 2);
        ft_throttle_free(throttle);
    }
}

static void a_verdict_after_a_failed_call_can_be_given_back(void) {
    FtThrottle *throttle = throttle_from(AS_WRITTEN "limit = [{ name = 'a', rate = '2/h' }]");
    assert(failing_call(throttle, 0) != FT_OK && ft_admit(throttle, 'D', 2, 0) == FT_OK);
    assert(ft_give_back(throttle) == FT_OK && headroom(throttle, 'D', 0) == 2);
    ft_throttle_free(throttle);
}

static void pacing_recovers_from_a_forgotten_booking(void) {
    FtThrottle *throttle = throttle_from(AS_WRITTEN "limit = [{ name = 'a', rate = '1/20ms' }]");
    uint64_t wait_ns = 0;
    assert(ft_admit(throttle, 'D', 1, 0) == FT_OK);
    assert(ft_wait_ns(throttle, 'D', 1, 0, &wait_ns) == FT_OK && wait_ns == 20000000);
    const struct timespec twice_the_wait = {0, 40000000};
    assert(nanosleep(&twice_the_wait, NULL) == 0);
    assert(ft_wait_ns(throttle, 'D', 1, 0, &wait_ns) == FT_OK && wait_ns == 0);
    ft_throttle_free(throttle);
}

static void marks(const FtConfig *config) {
    FtThrottle *throttle = throttle_of(config);
    FtController *controller = NULL;
    const size_t length = sizeof LIST_OF_TWO - 1;
    int32_t halted = 1;
    assert(headroom(throttle, 'D', FT_REDUCES_RISK) == 10 && headroom(throttle, 'U', FT_MASS_CANCEL) == 10);
    assert(ft_is_halted(throttle, &halted) == FT_OK && halted == 0);
    assert(ft_controller_new(throttle, &controller) == FT_OK && ft_halt(controller) == FT_OK);
    assert(ft_is_halted(throttle, &halted) == FT_OK && halted == 1);

    assert(ft_admit(throttle, 'D', 1, FT_REDUCES_RISK) == FT_OK);
    assert(ft_admit(throttle, 'U', 1, 0) == FT_REFUSED_HALTED &&
           ft_admit(throttle, 'U', 1, FT_MASS_CANCEL) == FT_OK);
    assert(ft_admit_fix_flags(throttle, LIST_OF_TWO, length, 0) == FT_REFUSED_HALTED);
    assert(ft_admit_fix_flags(throttle, LIST_OF_TWO, length, FT_REDUCES_RISK) == FT_OK);
    assert(headroom(throttle, 'F', 0) == 6);
    assert(fails(ft_admit_fix_flags(throttle, LIST_OF_TWO, length, FT_MASS_ACTION_CANCEL), FT_ERROR_ARGUMENT,
                 "flags 2"));
    ft_controller_free(controller);
    ft_throttle_free(throttle);
}

static void a_halt_can_withhold_resends(void) {
    static const uint8_t order[] = "8=FIX.4.4\0019=10\00135=D\00143=Y\00110=225\001";
    FtThrottle *throttle = throttle_from(AS_WRITTEN "limit = [{ name = 'a', rate = '1/d' }]");
    FtController *controller = NULL;
    FtMonitor *monitor = NULL;
    FtCounters counters;
    assert(ft_controller_new(throttle, &controller) == FT_OK && ft_monitor_new(throttle, &monitor) == FT_OK);
    assert(ft_admit(throttle, 'D', 1, 0) == FT_OK &&
           ft_admit(throttle, 'D', 1, FT_RESEND_UNLESS_HALTED) == FT_OK);

    assert(ft_halt(controller) == FT_OK && ft_admit(throttle, 'D', 1, FT_RESEND) == FT_OK);
    assert(ft_admit_fix(throttle, order, sizeof order - 1) == FT_OK);
    assert(ft_admit(throttle, 'D', 1, FT_RESEND_UNLESS_HALTED) == FT_REFUSED_HALTED);
    assert(ft_admit_fix_flags(throttle, order, sizeof order - 1, FT_RESEND_UNLESS_HALTED) ==
           FT_REFUSED_HALTED);
    assert(ft_admit(throttle, 'G', 1, FT_RESEND_UNLESS_HALTED | FT_RESEND) == FT_REFUSED_HALTED);
    assert(ft_admit(throttle, 'F', 1, FT_RESEND_UNLESS_HALTED) == FT_OK);
    assert(ft_admit(throttle, 'D', 1, FT_RESEND_UNLESS_HALTED | FT_REDUCES_RISK) == FT_OK);
    assert(ft_book(throttle) == FT_OK && ft_counters(monitor, &counters) == FT_OK);
    assert(counters.admitted == 6 && counters.refused_halted == 3 && counters.refused_limit == 0);

    /* As a first send, this cancel could never fit. */
    assert(ft_admit(throttle, 'F', 2, FT_RESEND_UNLESS_HALTED) == FT_OK);
    ft_monitor_free(monitor);
    ft_controller_free(controller);
    ft_throttle_free(throttle);
}

static void control(const FtConfig *config) {
    FtThrottle *throttle = throttle_of(config);
    FtConfig *larger = config_of("limit = [{ name = 'daily', rate = '20/d' }]");
    FtController *controller = NULL;
    FtController *second = NULL;
    FtMonitor *monitor = NULL;
    FtLimitUse use;
    int32_t applied = 1;
    assert(ft_controller_new(throttle, &controller) == FT_OK && ft_monitor_new(throttle, &monitor) == FT_OK);
    assert(fails(ft_controller_new(throttle, &second), FT_ERROR_ARGUMENT, "taken already") && second == NULL);
    assert(ft_halt(controller) == FT_OK && ft_reload(controller, larger) == FT_OK);
    ft_config_free(larger);
    assert(ft_is_applied(controller, &applied) == FT_OK && applied == 0);
    assert(ft_admit(throttle, 'D', 1, 0) == FT_REFUSED_HALTED && ft_admit(throttle, 'F', 1, 0) == FT_OK);
    assert(ft_is_applied(controller, &applied) == FT_OK && applied == 1);
    assert(ft_resume(controller) == FT_OK && ft_admit(throttle, 'D', 1, 0) == FT_OK &&
           ft_book(throttle) == FT_OK);
    assert(ft_limit_use(monitor, "daily", &use) == FT_OK && use.in_use == 2 && use.size == 20);
    ft_controller_free(controller);
    assert(ft_controller_new(throttle, &second) == FT_OK);
    ft_throttle_free(throttle);
    assert(ft_reload(second, config) == FT_OK); /* With no ledger, a reload cannot fail. */
    ft_controller_free(second);
    ft_monitor_free(monitor);
}

static void *halt(void *kill_switch) {
    assert(ft_kill_switch_halt(kill_switch) == FT_OK);
    return NULL;
}

static void any_thread_can_halt(const FtConfig *config) {
    FtThrottle *throttle = throttle_of(config);
    FtKillSwitch *first = NULL;
    FtKillSwitch *second = NULL;
    pthread_t threads[2];
    int32_t halted = 1;
    assert(ft_kill_switch_new(throttle, &first) == FT_OK && ft_kill_switch_new(throttle, &second) == FT_OK);
    assert(ft_kill_switch_is_halted(second, &halted) == FT_OK && halted == 0);
    assert(pthread_create(&threads[0], NULL, halt, first) == 0 &&
           pthread_create(&threads[1], NULL, halt, first) == 0);
    assert(pthread_join(threads[0], NULL) == 0 && pthread_join(threads[1], NULL) == 0);
    ft_kill_switch_free(first);
    assert(ft_kill_switch_is_halted(second, &halted) == FT_OK && halted == 1);
    assert(ft_admit(throttle, 'D', 1, 0) == FT_REFUSED_HALTED && ft_admit(throttle, 'F', 1, 0) == FT_OK);
    assert(ft_kill_switch_resume(second) == FT_OK && ft_admit(throttle, 'D', 1, 0) == FT_OK);
    ft_throttle_free(throttle);
    assert(ft_kill_switch_halt(second) == FT_OK);
    ft_kill_switch_free(second);
}

/* Callers built with other headers. Each array is a struct, and then a word that must stay as it is. */
static void structs_of_other_sizes(const FtConfig *config) {
    enum { WORD = sizeof(uint64_t), MOST = 20, UNTOUCHED = 77 };
    static const uint64_t counters[MOST] = {1, 2, [6] = 1, [17] = 1};
    static const uint64_t use[MOST] = {3, 10, 5, 3, 2, 0, 0, 1};
    FtThrottle *throttle = throttle_of(config);
    FtMonitor *monitor = NULL;
    uint64_t out[MOST + 1];
    assert(ft_abi_version() == FT_ABI_VERSION && ft_monitor_new(throttle, &monitor) == FT_OK);
    assert(ft_admit(throttle, 'D', 3, 0) == FT_OK && ft_book(throttle) == FT_OK);
    assert(ft_admit(throttle, 'D', 8, 0) == FT_REFUSED_LIMIT &&
           ft_admit(throttle, 'D', 8, 0) == FT_REFUSED_LIMIT);

    FtReading *reading = NULL;
    char name[FT_NAME_CAPACITY];
    assert(ft_reading_new(monitor, &reading) == FT_OK);
    for (size_t words = 1; words <= MOST; ++words) {
        for (size_t i = 0; i <= MOST; ++i) {
            out[i] = UNTOUCHED;
        }
        assert(ft_reading_counters(reading, (FtCounters *)out, words * WORD) == FT_OK);
        out[4] = words > 4 ? 0 : out[4]; /* clock_corrections depends on the machine. */
        assert(memcmp(out, counters, words * WORD) == 0 && out[words] == UNTOUCHED);
        out[words - 1] = UNTOUCHED;
        assert(ft_reading_limit(reading, 0, name, (FtLimitUse *)out, words * WORD) == FT_OK &&
               strcmp(name, "daily") == 0);
        assert(memcmp(out, use, words * WORD) == 0 && out[words] == UNTOUCHED);
    }

    /* Programs built for version 1 have structs of five words and of two. */
    out[4] = out[5] = UNTOUCHED;
    assert(ft_counters(monitor, (FtCounters *)out) == FT_OK && out[4] != UNTOUCHED && out[5] == UNTOUCHED);
    out[2] = UNTOUCHED;
    assert(ft_limit_use(monitor, "daily", (FtLimitUse *)out) == FT_OK && out[1] == 10 && out[2] == UNTOUCHED);

    assert(fails(ft_reading_counters(reading, (FtCounters *)out, 0), FT_ERROR_ARGUMENT, "0 is not the size"));
    assert(
        fails(ft_reading_counters(reading, (FtCounters *)out, 12), FT_ERROR_ARGUMENT, "12 is not the size"));
    assert(fails(ft_reading_counters(reading, (FtCounters *)out, (size_t)-8), FT_ERROR_ARGUMENT,
                 "is not the size"));
    assert(fails(ft_reading_counters(reading, NULL, sizeof(FtCounters)), FT_ERROR_NULL, "out is null"));
    assert(fails(ft_reading_limit(reading, 1, name, (FtLimitUse *)out, WORD), FT_ERROR_ARGUMENT,
                 "no limit at index 1"));
    ft_reading_free(reading);
    ft_monitor_free(monitor);
    ft_throttle_free(throttle);
}

static void snapshots(const FtConfig *config) {
    FtThrottle *throttle = throttle_of(config);
    size_t length = 0;
    assert(ft_admit(throttle, 'D', 5, 0) == FT_OK &&
           ft_snapshot(throttle, NULL, 0, &length) == FT_ERROR_BUFFER);
    uint8_t *snapshot = malloc(length);
    assert(ft_snapshot(throttle, snapshot, length, &length) == FT_OK);
    ft_throttle_free(throttle);
    assert(
        fails(ft_throttle_restore(config, snapshot, length - 1, &throttle), FT_ERROR_SNAPSHOT, "damaged") &&
        throttle == NULL);
    assert(ft_throttle_restore(config, snapshot, length, &throttle) == FT_OK &&
           headroom(throttle, 'D', 0) == 3);
    ft_throttle_free(throttle);
    free(snapshot);
}

static void retries(const FtConfig *config) {
    FtRetryBudget *budget = NULL;
    assert(ft_retry_budget_new(config, &budget) == FT_OK && ft_try_retry(budget) == FT_OK);
    assert(ft_record_success(budget) == FT_OK && ft_try_retry(budget) == FT_REFUSED_LIMIT);
    assert(ft_record_success(budget) == FT_OK && ft_try_retry(budget) == FT_OK);
    ft_retry_budget_free(budget);
}

static void bad_input(const FtConfig *config) {
    FtThrottle *throttle = throttle_of(config);
    FtConfig *other = NULL;
    uint64_t number = 0;
    size_t length = 0;
    const int32_t statuses[] = {
        ft_config_load(NULL, &other),
        ft_config_parse("", NULL),
        ft_config_preset(NULL, &other),
        ft_throttle_new(config, NULL),
        ft_throttle_restore(config, NULL, 0, NULL),
        ft_admit(NULL, 'D', 1, 0),
        ft_admit_fix(throttle, NULL, 9),
        ft_admit_fix_flags(throttle, NULL, 9, 0),
        ft_begin_batch(NULL),
        ft_book(NULL),
        ft_give_back(NULL),
        ft_refusal_wait_ns(NULL, &number),
        ft_refusal_limit(NULL, NULL, 0),
        ft_wait_ns(throttle, 'D', 1, 0, NULL),
        ft_headroom(NULL, 'D', 1, 0, &number),
        ft_pause(NULL, 1),
        ft_unpause(NULL),
        ft_is_halted(throttle, NULL),
        ft_refund(throttle, NULL, 1),
        ft_snapshot(throttle, NULL, 9999, &length),
        ft_controller_new(throttle, NULL),
        ft_reload(NULL, config),
        ft_is_applied(NULL, NULL),
        ft_halt(NULL),
        ft_resume(NULL),
        ft_kill_switch_new(throttle, NULL),
        ft_kill_switch_halt(NULL),
        ft_kill_switch_resume(NULL),
        ft_kill_switch_is_halted(NULL, NULL),
        ft_monitor_new(throttle, NULL),
        ft_counters(NULL, NULL),
        ft_limit_use(NULL, NULL, NULL),
        ft_retry_budget_new(config, NULL),
        ft_record_success(NULL),
        ft_try_retry(NULL),
    };
    for (size_t i = 0; i < sizeof statuses / sizeof *statuses; ++i) {
        assert(statuses[i] == FT_ERROR_NULL);
    }
    assert(ft_msg_type(NULL) == 0 && ft_msg_type("") == 0);
    assert(fails(ft_config_parse("\xff", &other), FT_ERROR_ARGUMENT, "toml is not UTF-8"));
    assert(fails(ft_config_parse("\nrate = 1", &other), FT_ERROR_CONFIG, "line 2: unknown key"));
    assert(fails(ft_config_load("missing.toml", &other), FT_ERROR_CONFIG, "missing.toml"));
    ft_config_free(other);
    assert(ft_config_preset("kalshi", &other) == FT_OK);
    ft_config_free(other);
    ft_throttle_free(throttle);
}

static FtKey key_of(uint32_t tag, const char *value) {
    FtKey key;
    assert(ft_key(tag, value, strlen(value), &key) == FT_OK);
    return key;
}

static uint64_t key_headroom(FtThrottle *throttle, const FtKey *key) {
    uint64_t count = 0;
    assert(ft_headroom_keyed(throttle, 'D', 1, 0, key, 1, &count) == FT_OK);
    return count;
}

static void keys(void) {
    FtThrottle *throttle = throttle_from(AS_WRITTEN "limit = [{ name = 'pair', rate = '3/d', per = 55 }]");
    const FtKey a = key_of(55, "A"), b = key_of(55, "B"), both[] = {key_of(1, "A"), a};
    uint64_t wait_ns = 0;
    assert(ft_admit_keyed(throttle, 'D', 2, 0, both, 2) == FT_OK && ft_book(throttle) == FT_OK);
    assert(ft_admit_fix(throttle, ORDER_FOR_A, sizeof ORDER_FOR_A - 1) == FT_OK &&
           ft_book(throttle) == FT_OK);
    assert(ft_admit_keyed(throttle, 'D', 1, 0, &a, 1) == FT_REFUSED_LIMIT);
    assert(ft_wait_ns_keyed(throttle, 'D', 1, 0, &a, 1, &wait_ns) == FT_OK && wait_ns > 23 * HOUR_NS);
    assert(key_headroom(throttle, &b) == 3 && headroom(throttle, 'D', 0) == 3);

    assert(ft_refund_key(throttle, "pair", &a, 1) == FT_OK && key_headroom(throttle, &a) == 1);
    assert(ft_raise(throttle, "pair", &b, 1) == FT_OK && key_headroom(throttle, &b) == 2);
    assert(ft_raise(throttle, "pair", NULL, 3) == FT_OK && headroom(throttle, 'D', 0) == 0);
    assert(fails(ft_raise(throttle, "pair", both, 1), FT_ERROR_ARGUMENT, "this key's tag"));
    assert(fails(ft_raise(throttle, "pear", NULL, 1), FT_ERROR_ARGUMENT, "no limit \"pear\""));
    assert(fails(ft_admit_keyed(throttle, 'D', 1, 0, both, 3), FT_ERROR_ARGUMENT, "3 keys"));
    assert(fails(ft_admit_keyed(throttle, 'D', 1, 0, NULL, 1), FT_ERROR_NULL, "keys"));
    assert(ft_key(55, "A", 1, NULL) == FT_ERROR_NULL);
    ft_throttle_free(throttle);
}

static void a_full_table_says_so(void) {
    FtThrottle *throttle = throttle_from("limit = [{ name = 'pair', rate = '1/d', per = 55, keys = 2 }]");
    FtKey key = key_of(55, "A");
    int32_t is_full = 1;
    assert(ft_admit_keyed(throttle, 'D', 1, 0, &key, 1) == FT_OK);
    assert(ft_admit_keyed(throttle, 'D', 1, 0, &key, 1) == FT_REFUSED_LIMIT);
    assert(ft_refusal_is_table_full(throttle, &is_full) == FT_OK && is_full == 0);
    for (char symbol[] = "B"; symbol[0] <= 'Z'; ++symbol[0]) {
        key = key_of(55, symbol);
        ft_admit_keyed(throttle, 'D', 1, 0, &key, 1);
    }
    assert(ft_refusal_is_table_full(throttle, &is_full) == FT_OK && is_full == 1);
    ft_throttle_free(throttle);
}

static void answers(void) {
    FtThrottle *throttle =
        throttle_from("limit = [{ name = 'a', outstanding = 3 }, { name = 'b', rate = '99/d' }]");
    uint64_t wait_ns = 0;
    assert(ft_admit(throttle, 'D', 3, 0) == FT_OK && ft_book(throttle) == FT_OK);
    assert(ft_wait_ns(throttle, 'D', 1, 0, &wait_ns) == FT_OK && wait_ns == FT_AFTER_ANSWER);
    assert(ft_wait_ns(throttle, 'D', 4, 0, &wait_ns) == FT_OK && wait_ns == FT_NEVER);
    assert(ft_answered_fix(throttle, LIST_OF_TWO, sizeof LIST_OF_TWO - 1) == FT_OK);
    assert(headroom(throttle, 'D', 0) == 2);
    assert(ft_answered(throttle, 'D', 1, 0, NULL, 0) == FT_OK && headroom(throttle, 'D', 0) == 3);
    assert(ft_admit(throttle, 'D', 3, 0) == FT_OK && ft_book(throttle) == FT_OK);
    assert(ft_disconnected(throttle) == FT_OK && headroom(throttle, 'D', 0) == 3);
    ft_throttle_free(throttle);
}

static void hooks_ask_for_bytes_only_when_they_matter(void) {
    static const uint8_t order[] = "8=FIX.4.4\0019=10\00135=D\00111=1\00110=180\001",
                         reply[] = "35=8\00111=1\001";
    FtThrottle *throttle = throttle_from("limit = [{ name = 'a', outstanding = 1, messages = 'order' }]");
    assert(ft_hook_admit(throttle, 'F', 0, NULL, 0) == FT_OK &&
           ft_hook_admit(throttle, '0', 0, NULL, 0) == FT_OK);
    assert(ft_hook_admit(throttle, 'S', 0, NULL, 0) == FT_NEEDS_BYTES &&
           ft_hook_received(throttle, NULL, 0) == FT_OK);
    assert(ft_hook_admit(throttle, 'D', 0, NULL, 0) == FT_NEEDS_BYTES && headroom(throttle, 'D', 0) == 1);
    assert(ft_hook_admit(throttle, 'D', 0, order, sizeof order - 1) == FT_OK && ft_book(throttle) == FT_OK);
    assert(ft_hook_received(throttle, NULL, 0) == FT_NEEDS_BYTES && headroom(throttle, 'D', 0) == 0);
    assert(ft_hook_received(throttle, reply, sizeof reply - 1) == FT_OK && headroom(throttle, 'D', 0) == 1);
    assert(ft_hook_received(throttle, NULL, 0) == FT_OK);
    assert(fails(ft_hook_admit(throttle, 'S', 0, order, 9), FT_ERROR_MESSAGE, "cut short"));
    ft_throttle_free(throttle);
}

int main(void) {
    FtConfig *config =
        config_of(AS_WRITTEN "limit = [{ name = 'daily', rate = '10/d', reserve = 2, cost.replace = 2 }]\n"
                             "retry = { ratio = 0.5, cap = 1 }");
    verdicts(config);
    assert(booked_by_a_refusal(config, 0) == 8 && booked_by_a_refusal(config, 1) == 0);
    a_failed_call_leaves_nothing_to_give_back();
    a_verdict_after_a_failed_call_can_be_given_back();
    pacing_recovers_from_a_forgotten_booking();
    marks(config);
    a_halt_can_withhold_resends();
    control(config);
    any_thread_can_halt(config);
    structs_of_other_sizes(config);
    snapshots(config);
    retries(config);
    keys();
    a_full_table_says_so();
    answers();
    hooks_ask_for_bytes_only_when_they_matter();
    bad_input(config);
    ft_config_free(config);
    puts("C ABI: ok");
    return 0;
}
