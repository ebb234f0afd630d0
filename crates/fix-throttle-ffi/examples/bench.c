/* Times verdicts through the C ABI. Run it under taskset, with a directory for a ledger: bench LEDGER */
#include <fix_throttle.h>
#include <stdio.h>
#include <time.h>

/* Rounds are short, so that some are not interrupted even on a busy machine. */
enum { MESSAGES = 40960, ROUNDS = 1500 };

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* The best round's nanoseconds per message, or -1 if any was not admitted. */
static double measure(FtThrottle *throttle, uint64_t msg_type, int per_booking) {
    double best = 1e9;
    for (int round = 0; round < ROUNDS; ++round) {
        int32_t statuses = FT_OK;
        const double start = now_ns();
        for (int sent = 0; sent < MESSAGES; sent += per_booking) {
            for (int i = 0; i < per_booking; ++i) {
                statuses |= ft_admit(throttle, msg_type, 1, 0);
            }
            statuses |= ft_book(throttle);
        }
        const double each = (now_ns() - start) / MESSAGES;
        if (statuses != FT_OK) {
            return -1;
        }
        best = each < best ? each : best;
    }
    return best;
}

#define WIDE(shared) "limit = [{ name = 'wide', rate = '100000/40us', shared = " #shared " }]"

static FtThrottle *open_session(const FtLedger *ledger, const char *session, const char *toml) {
    FtConfig *config = NULL;
    FtThrottle *throttle = NULL;
    if (ft_config_parse(toml, &config) != FT_OK ||
        ft_ledger_throttle(ledger, session, config, &throttle) != FT_OK) {
        fprintf(stderr, "%s\n", ft_last_error());
    }
    ft_config_free(config);
    return throttle;
}

static int print_row(const FtLedger *ledger, const char *name, const char *toml) {
    FtThrottle *throttle = open_session(ledger, name, toml);
    if (throttle == NULL) {
        return 0;
    }
    printf("%-12s", name);
    printf("%12.2f", measure(throttle, 'D', 1024));
    printf("%12.2f", measure(throttle, 'F', 1024));
    printf("%12.2f", measure(throttle, ft_msg_type("AB"), 1024));
    printf("%14.2f\n", measure(throttle, 'D', 1));
    ft_throttle_free(throttle);
    return 1;
}

int main(int argc, char **argv) {
    FtLedger *ledger = NULL;
    if (argc != 2 || ft_ledger_open(argv[1], &ledger) != FT_OK) {
        fprintf(stderr, "%s\n", argc != 2 ? "usage: bench LEDGER" : ft_last_error());
        return 2;
    }
    printf("%-12s%12s%12s%12s%14s\n", "ns each", "35=D", "35=F", "35=AB", "35=D, booked");
    const int done =
        print_row(ledger, "own limit", WIDE(false)) && print_row(ledger, "shared limit", WIDE(true));
    ft_ledger_free(ledger);
    return !done;
}
