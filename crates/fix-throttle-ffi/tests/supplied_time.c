/* The C calls that need a clock of the test's own: exact counts, the outbox and the watcher. The arguments
 * are paths for a new ledger and a new file. */
#undef NDEBUG
#include <assert.h>
#include <fix_throttle.h>
#include <stdio.h>
#include <string.h>

/* No margin, and no room for heartbeats. */
#define AS_WRITTEN "margin = '0s'\nheartbeat = '0s'\n"

static const uint64_t SECOND_NS = 1000000000;

static FtConfig *config_of(const char *toml) {
    FtConfig *config = NULL;
    assert(ft_config_parse(toml, &config) == FT_OK);
    return config;
}

/* Sets *clock too, which starts at 0. */
static FtThrottle *throttle_of(const char *toml, FtClock **clock) {
    FtConfig *config = config_of(toml);
    FtThrottle *throttle = NULL;
    assert(ft_clock_new(0, clock) == FT_OK && ft_throttle_new_with_clock(config, *clock, &throttle) == FT_OK);
    ft_config_free(config);
    return throttle;
}

static uint64_t send_all(FtThrottle *throttle) {
    uint64_t sent = 0;
    for (; ft_admit(throttle, 'D', 1, 0) == FT_OK; ++sent) {
        ft_book(throttle);
    }
    return sent;
}

static void one_second_earns_exactly_the_rate(void) {
    FtClock *clock = NULL;
    FtThrottle *throttle = throttle_of(
        AS_WRITTEN "limit = [{ name = 'a', rate = '600000/s', burst = 6000, initial = 0 }]", &clock);
    uint64_t sent = 0;
    for (uint64_t now_ns = 0; now_ns <= SECOND_NS; now_ns += 12500) {
        assert(ft_clock_set(clock, now_ns) == FT_OK);
        sent += send_all(throttle);
    }
    assert(sent == 600000);
    assert(ft_clock_set(clock, 5) == FT_OK && ft_clock_now_ns(clock, &sent) == FT_OK && sent == SECOND_NS);
    ft_clock_free(clock);
    ft_throttle_free(throttle);
}

static void a_restart_is_credited_with_the_time_since(const char *directory) {
    FtConfig *config = config_of(AS_WRITTEN "limit = [{ name = 'a', rate = '4/s', burst = 4 }]");
    FtClock *clock = NULL;
    FtLedger *ledger = NULL;
    FtThrottle *throttle = NULL;
    uint8_t snapshot[512];
    size_t length = 0;
    assert(ft_clock_new(0, &clock) == FT_OK && ft_ledger_open_with_clock(directory, clock, &ledger) == FT_OK);
    assert(ft_ledger_throttle(ledger, "FIX-1", config, &throttle) == FT_OK && send_all(throttle) == 4);
    assert(ft_snapshot(throttle, snapshot, sizeof snapshot, &length) == FT_OK);
    ft_throttle_free(throttle);

    assert(ft_clock_set(clock, SECOND_NS / 2) == FT_OK);
    assert(ft_throttle_restore_with_clock(config, snapshot, length, clock, &throttle) == FT_OK &&
           send_all(throttle) == 2);
    ft_throttle_free(throttle);
    assert(ft_ledger_halt(ledger, "FIX-1", "risk", "a test") == FT_OK);
    assert(ft_ledger_halt(ledger, "FIX-9", "risk", "a test") == FT_ERROR_LEDGER);
    assert(ft_ledger_throttle(ledger, "FIX-1", config, &throttle) == FT_OK && send_all(throttle) == 0);
    assert(ft_ledger_resume(ledger, "FIX-1") == FT_OK && send_all(throttle) == 2);
    ft_throttle_free(throttle);
    ft_ledger_free(ledger);
    ft_clock_free(clock);
    ft_config_free(config);
}

static uint32_t push(FtThrottle *throttle, uint64_t msg_type, uint64_t order) {
    uint32_t place = 0;
    assert(ft_outbox_push(throttle, msg_type, 1, 0, NULL, 0, order, &place) == FT_OK);
    return place;
}

static int polls(FtThrottle *throttle, uint32_t outcome, uint64_t place_or_wait) {
    FtPolled polled;
    assert(ft_outbox_poll(throttle, &polled) == FT_OK);
    return polled.outcome == outcome &&
           (outcome == FT_POLLED_WAIT ? polled.wait_ns : polled.place) == place_or_wait;
}

static void the_outbox_names_each_outcome(void) {
    FtClock *clock = NULL;
    FtThrottle *throttle =
        throttle_of(AS_WRITTEN "outbox = { capacity = 4, supersede = true, max_age = '500ms' }\n"
                               "limit = [{ name = 'a', rate = '1/s', messages = ['order', 'replace'] }]",
                    &clock);
    uint32_t places = 0, first = 0, second = 0;
    int32_t cause = 0;
    assert(ft_outbox_clear(throttle) == FT_ERROR_ARGUMENT && strstr(ft_last_error(), "not been opened"));
    assert(ft_outbox_open(throttle, &places) == FT_OK && places == 12);
    assert(ft_outbox_open(throttle, &places) == FT_ERROR_ARGUMENT);

    first = push(throttle, 'D', 1), second = push(throttle, 'D', 2);
    assert(polls(throttle, FT_POLLED_RELEASED, first) && polls(throttle, FT_POLLED_WAIT, SECOND_NS / 2));
    /* Only ft_book books, so the wait for the limit runs from 300 ms. */
    assert(ft_clock_set(clock, 3 * SECOND_NS / 10) == FT_OK && ft_book(throttle) == FT_OK);
    first = push(throttle, 'G', 2);
    assert(ft_clock_set(clock, SECOND_NS / 2) == FT_OK);
    assert(polls(throttle, FT_POLLED_EXPIRED, second) && polls(throttle, FT_POLLED_ORDER_NOT_SENT, first));
    assert(ft_clock_set(clock, SECOND_NS) == FT_OK);

    first = push(throttle, 'D', 3);
    assert(polls(throttle, FT_POLLED_WAIT, 3 * SECOND_NS / 10));
    second = push(throttle, 'F', 3);
    assert(polls(throttle, FT_POLLED_CANCELLED, first) && polls(throttle, FT_POLLED_ANNULLED, second));

    first = push(throttle, 'G', 1), second = push(throttle, 'G', 1);
    assert(polls(throttle, FT_POLLED_SUPERSEDED, first));
    first = push(throttle, 'q', FT_NO_ORDER);
    assert(polls(throttle, FT_POLLED_RELEASED, first) && polls(throttle, FT_POLLED_MASS_CANCELLED, second));

    uint8_t picked[12] = {0};
    first = push(throttle, 'D', 4), second = push(throttle, 'D', 5);
    picked[second] = 1;
    assert(ft_outbox_purge(throttle, picked, sizeof picked) == FT_OK &&
           polls(throttle, FT_POLLED_PURGED, second));
    assert(ft_outbox_clear(throttle) == FT_OK && polls(throttle, FT_POLLED_CLEARED, first));

    assert(ft_outbox_push(throttle, 'D', 2, 0, NULL, 0, 6, &first) == FT_OK &&
           polls(throttle, FT_POLLED_REFUSED, first));
    assert(ft_refusal_cause(throttle, &cause) == FT_OK && cause == FT_REFUSED_LIMIT);
    assert(polls(throttle, FT_POLLED_WAIT, FT_NEVER));
    ft_clock_free(clock);
    ft_throttle_free(throttle);
}

static void a_full_outbox_has_given_each_place_once(void) {
    FtClock *clock = NULL;
    FtThrottle *throttle =
        throttle_of(AS_WRITTEN "outbox.capacity = 2\nlimit = [{ name = 'a', rate = '1/s' }]", &clock);
    static const uint32_t flags[] = {0, FT_RESEND, FT_MASS_CANCEL};
    uint32_t places = 0, place = 0, given = 0;
    size_t length = 0;
    assert(ft_outbox_open(throttle, &places) == FT_OK && places == 6);
    for (int kind = 0; kind < 3; ++kind) {
        for (int count = 0; count < 2; ++count) {
            assert(ft_outbox_push(throttle, 'D', 1, flags[kind], NULL, 0, FT_NO_ORDER, &place) == FT_OK);
            given |= 1U << place;
        }
        assert(ft_outbox_push(throttle, 'D', 1, flags[kind], NULL, 0, FT_NO_ORDER, &place) ==
               FT_REFUSED_FULL);
    }
    assert(given == 63 && ft_outbox_length(throttle, &length) == FT_OK && length == 6);
    ft_clock_free(clock);
    ft_throttle_free(throttle);
}

static void save(const char *path, const char *text, size_t length) {
    FILE *file = fopen(path, "w");
    assert(file != NULL && fwrite(text, 1, length, file) == length && fclose(file) == 0);
}

static void the_watcher_reports_each_settled_change_once(const char *path) {
    static const char good[] = "limit = [{ name = 'a', rate = '1/s' }]", bad[] = "limit = \0";
    FtClock *clock = NULL;
    FtWatcher *watcher = NULL;
    FtConfig *config = NULL;
    save(path, good, sizeof good - 1);
    assert(ft_clock_new(0, &clock) == FT_OK && ft_watcher_new(path, 10, clock, &watcher) == FT_OK);
    assert(ft_watcher_poll(watcher, &config) == FT_OK && config == NULL);
    assert(ft_clock_set(clock, 9) == FT_OK && ft_watcher_poll(watcher, &config) == FT_OK && config == NULL);
    assert(ft_clock_set(clock, 10) == FT_OK && ft_watcher_poll(watcher, &config) == FT_OK && config != NULL);
    ft_config_free(config);
    assert(ft_watcher_poll(watcher, &config) == FT_OK && config == NULL);

    save(path, bad, sizeof bad - 1);
    assert(ft_watcher_poll(watcher, &config) == FT_OK && ft_clock_set(clock, 20) == FT_OK);
    assert(ft_watcher_poll(watcher, &config) == FT_ERROR_CONFIG && strstr(ft_last_error(), path) &&
           config == NULL);
    ft_watcher_free(watcher);
    ft_clock_free(clock);
}

/* Resends `count` orders as an adapter does, and returns the time at which the last went. */
static uint64_t replay(FtThrottle *throttle, FtClock *clock, uint64_t now_ns, int count) {
    for (; count > 0; --count) {
        int32_t status = FT_OK;
        while ((status = ft_hook_admit(throttle, 'D', FT_RESEND, NULL, 0)) == FT_RESEND_LATER) {
            uint64_t wait_ns = 0;
            assert(ft_hook_wait_ns(throttle, &wait_ns) == FT_OK);
            now_ns += wait_ns;
            assert(ft_clock_set(clock, now_ns) == FT_OK);
        }
        assert(status == FT_OK && ft_prefetch(throttle) == FT_OK && ft_book(throttle) == FT_OK);
    }
    return now_ns;
}

static void a_replay_is_paced_for_one_heartbeat_interval(void) {
    FtClock *clock = NULL;
    FtThrottle *throttle = throttle_of(
        "margin = '0s'\nheartbeat = '3s'\nlimit = [{ name = 'a', rate = '5/s', reserve = 1 }]", &clock);
    assert(replay(throttle, clock, 0, 16) == 3 * SECOND_NS);
    assert(ft_admit(throttle, 'F', 1, 0) == FT_OK && ft_book(throttle) == FT_OK);
    assert(replay(throttle, clock, 3 * SECOND_NS, 9) == 3 * SECOND_NS);
    assert(ft_hook_received(throttle, NULL, 0) == FT_OK);
    assert(replay(throttle, clock, 3 * SECOND_NS, 1) == 4 * SECOND_NS);
    ft_throttle_free(throttle);
    ft_clock_free(clock);
}

int main(int argc, char **argv) {
    assert(argc == 3);
    one_second_earns_exactly_the_rate();
    a_restart_is_credited_with_the_time_since(argv[1]);
    a_replay_is_paced_for_one_heartbeat_interval();
    the_outbox_names_each_outcome();
    a_full_outbox_has_given_each_place_once();
    the_watcher_reports_each_settled_change_once(argv[2]);
    puts("C on supplied time: ok");
    return 0;
}
