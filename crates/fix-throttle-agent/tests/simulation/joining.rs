//! Hosts that come and go, and a store that starts again.

use crate::venue::{MS, Rule, SECOND};
use crate::world::{Host, World};
use fix_throttle::{Config, LedgerErrorKind, LoanUse, Message, StoreHealth};
use fix_throttle_agent::Refused;

const RULE: Rule = Rule::Window(1000);

fn loan(host: &Host) -> LoanUse {
    host.throttle.monitor().read().limits[0].loan.unwrap()
}

/// What the store says to a further host, beside three that are running.
fn refusal_of(name: &str, config: &Config) -> Option<Refused> {
    let mut world = World::new(RULE, 3, 1);
    world.run(SECOND);
    world.hosts.push(Host::new(name, config, 0));
    world.run(SECOND);
    assert_eq!((loan(&world.hosts[3]).store, loan(&world.hosts[3]).units), (StoreHealth::Refused, 0));
    world.hosts[3].refusal.take()
}

#[test]
fn one_host_too_many_a_repeated_name_and_another_rule_are_refused() {
    let names = ["h0", "h1", "h2"].map(String::from).into();
    assert_eq!(refusal_of("h3", &RULE.config(3)), Some(Refused::TooManyHosts(names)));
    assert_eq!(refusal_of("h1", &RULE.config(3)), Some(Refused::NameInUse));
    let error = refusal_of("h1", &Rule::Window(900).config(3)).unwrap().to_string();
    assert!(error.contains("1000/s on 3 hosts") && error.contains("900/s on 3 hosts"), "{error}");
}

#[test]
fn a_new_host_can_take_the_name_of_one_that_is_gone() {
    let mut world = World::new(RULE, 3, 2);
    world.run(SECOND);
    world.hosts[1] = Host::new("h1", &RULE.config(3), 0);
    world.run(2100 * MS);
    assert_eq!(loan(&world.hosts[1]).store, StoreHealth::Lending);
}

#[test]
fn a_ledger_has_one_agent() {
    let host = Host::new("a", &RULE.config(3), 0);
    assert_eq!(host.ledger.purses([].into_iter()).unwrap_err().kind(), LedgerErrorKind::Conflict);
}

#[test]
fn a_new_rule_is_lent_once_every_host_has_it() {
    let mut world = World::new(RULE, 3, 3);
    world.hosts.iter_mut().for_each(|host| host.demand = 50);
    for host in 0..3 {
        world.run(SECOND);
        world.hosts[host].throttle.controller().unwrap().try_reload(&Rule::Window(500).config(3)).unwrap();
    }
    world.run(3 * SECOND);
    let first = world.writes.len();
    let used: f64 = world.shares(Rule::Window(500), 10_700 * MS).iter().sum();
    assert!(used > 0.88, "{used}");
    assert_eq!(RULE.breach(&world.writes, &mut world.rng), None);
    assert_eq!(Rule::Window(500).breach(&world.writes[first..], &mut world.rng), None);
}

fn day(keys: &str) -> Config {
    let limit = format!("{{ name = 'a', rate = '10000/d', reset = '00:00Z', shared = true, {keys} }}");
    format!("heartbeat = '0s'\nlimit = [{limit}]").parse().unwrap()
}

fn a_day(hosts: usize) -> World {
    let mut world = World::new(RULE, 3, 4);
    world.hosts = (0..hosts).map(|number| Host::new(&format!("h{number}"), &day("hosts = 3"), 0)).collect();
    world
}

fn reload_and_flood(world: &mut World, config: &Config) {
    for host in &mut world.hosts {
        host.throttle.controller().unwrap().try_reload(config).unwrap();
        host.restart_agent();
        host.demand = 50;
    }
    world.run(10 * SECOND);
}

fn sent(world: &World) -> u64 {
    world.writes.iter().map(|write| write.units).sum()
}

#[test]
fn a_store_that_has_lost_a_days_count_learns_it_from_the_hosts() {
    let mut world = a_day(3);
    world.hosts[0].demand = 1;
    world.run(2 * SECOND);
    assert!((3000..4001).contains(&sent(&world)));
    world.store.lose_everything();
    world.hosts.iter_mut().for_each(|host| host.demand = 50);
    world.run(10 * SECOND);
    assert!((9990..=10_000).contains(&sent(&world)), "{}", sent(&world));
}

#[test]
fn with_a_host_unheard_from_a_new_store_takes_the_day_as_spent() {
    let mut world = a_day(2);
    world.hosts[0].demand = 50;
    world.run(10 * SECOND);
    assert_eq!((sent(&world), loan(&world.hosts[0]).store), (200, StoreHealth::Waiting));
}

#[test]
fn a_host_that_leaves_hands_its_loan_back_at_once() {
    let mut world = a_day(3);
    world.run(SECOND);
    assert_eq!(loan(&world.hosts[0]).units, 188);
    world.hosts[0].agent.as_mut().unwrap().leave();
    world.run(100 * MS);
    world.hosts[0].agent = None;
    world.hosts[1].demand = 50;
    world.run(5 * SECOND);
    assert_eq!(sent(&world), 10_000 - 2 * 200);
    assert_eq!(world.hosts[0].throttle.headroom(Message::NEW_ORDER), 200);
}

#[test]
fn a_lower_number_of_hosts_forgets_nothing_that_the_last_one_spent() {
    let mut world = a_day(3);
    world.hosts[2].demand = 1;
    world.run(2 * SECOND);
    world.hosts.pop();
    reload_and_flood(&mut world, &day("hosts = 2"));
    // The host that has gone takes its loan and its floor with it.
    assert!((9400..=10_000).contains(&sent(&world)), "{}", sent(&world));
    world.store.lose_everything();
    world.run(10 * SECOND);
    assert!(sent(&world) <= 10_000, "{}", sent(&world));
}

#[test]
fn a_larger_floor_waits_until_what_was_lent_out_of_it_has_come_back() {
    let mut world = a_day(3);
    world.hosts.iter_mut().for_each(|host| host.demand = 50);
    world.run(5 * SECOND);
    reload_and_flood(&mut world, &day("hosts = 3, reserve = 900"));
    assert_eq!((sent(&world), world.hosts[0].throttle.headroom(Message::CANCEL)), (10_000, 0));

    let mut world = World::new(RULE, 3, 5);
    world.run(SECOND);
    reload_and_flood(&mut world, &Rule::Window(2000).config(3));
    assert_eq!(loan(&world.hosts[0]).floor, 42);
}

#[test]
fn a_large_message_goes_when_it_is_tried_again_a_second_later() {
    let mut world = a_day(3);
    let mut is_sent = || {
        world.run(SECOND);
        world.hosts[0].throttle.send(Message::NEW_ORDER.with_weight(900), || ()).is_ok()
    };
    assert_eq!([is_sent(), is_sent()], [false, true]);
}

#[test]
fn heartbeats_beyond_one_hosts_floor_come_out_of_what_the_others_borrow() {
    let mut world = a_day(3);
    world.run(SECOND);
    (0..5000).for_each(|_| world.hosts[0].throttle.send(Message::HEARTBEAT, || ()).unwrap());
    world.run(SECOND);
    world.hosts.iter_mut().for_each(|host| host.demand = 50);
    world.run(5 * SECOND);
    assert!((4900..=5000).contains(&sent(&world)), "{}", sent(&world));
}

#[test]
fn orders_go_on_while_a_larger_reserve_is_withheld() {
    let mut world = a_day(3);
    world.run(SECOND);
    reload_and_flood(&mut world, &day("hosts = 3, reserve = 6000"));
    assert!((3900..=4000).contains(&sent(&world)), "{}", sent(&world));
}

#[test]
fn a_host_that_never_reached_the_store_does_not_get_a_larger_floor_either() {
    let mut host = Host::new("a", &day("hosts = 3"), 0);
    host.throttle.controller().unwrap().try_reload(&day("hosts = 3, reserve = 900")).unwrap();
    assert_eq!(
        [Message::NEW_ORDER, Message::CANCEL].map(|message| host.throttle.headroom(message)),
        [200, 200]
    );
}

#[test]
fn hosts_that_still_have_an_old_rule_keep_room_for_their_larger_floors() {
    let mut world = World::new(RULE, 3, 6);
    let config = |reserve| {
        let limit =
            format!("{{ name = 'a', rate = '1000/s', reserve = {reserve}, shared = true, hosts = 3 }}");
        format!("limit = [{limit}]").parse().unwrap()
    };
    world.hosts = ["a", "b", "c"].map(|name| Host::new(name, &config(300), 0)).into();
    world.run(SECOND);
    world.hosts[0].throttle.controller().unwrap().try_reload(&config(30)).unwrap();
    world.hosts[1..].iter_mut().for_each(|host| host.cut_off_until_ns = u64::MAX);
    world.run(6 * SECOND);
    world.hosts[0].demand = 50;
    world.run(900 * MS);
    // Each of the others has a floor of 122, and this one keeps 12 of its own.
    assert_eq!(sent(&world), 1000 - 2 * 122 - 12);
}

#[test]
fn a_store_that_loses_its_data_after_a_host_has_lost_its_ledger_takes_the_day_as_spent() {
    let mut world = a_day(3);
    world.hosts[2].demand = 1;
    world.run(2 * SECOND);
    world.hosts[2] = Host::new("h2", &day("hosts = 3"), 0);
    world.run(3 * SECOND);
    let before = sent(&world);
    world.store.lose_everything();
    world.run(2 * SECOND);
    world.hosts[0].demand = 50;
    world.run(5 * SECOND);
    assert_eq!(sent(&world) - before, 200);
}

#[test]
fn a_window_whose_period_changes_is_taken_as_just_spent() {
    let mut world = a_day(3);
    world.run(SECOND);
    let hourly = "heartbeat = '0s'\nlimit = [{ name = 'a', rate = '10000/h', shared = true, hosts = 3 }]";
    for host in &mut world.hosts {
        host.throttle.controller().unwrap().try_reload(&hourly.parse().unwrap()).unwrap();
    }
    world.run(3 * SECOND);
    world.hosts.iter_mut().for_each(|host| host.demand = 50);
    world.run(2 * SECOND);
    assert_eq!(sent(&world), 3 * 200);
}

#[test]
fn a_larger_floor_also_waits_for_messages_that_stalled_on_an_old_loan() {
    let mut world = World::new(RULE, 3, 7);
    world.run(SECOND);
    for host in &mut world.hosts {
        host.throttle.controller().unwrap().try_reload(&Rule::Window(2000).config(3)).unwrap();
    }
    // The old rule is dropped after 2 s. Then come a term, the longest stall, and a period with its margins.
    let floors = [4900 * MS, 400 * MS].map(|ns| (world.run(ns), loan(&world.hosts[0]).floor).1);
    assert_eq!(floors, [22, 42]);
}

#[test]
fn a_store_that_has_waited_out_an_absent_host_shows_as_lending_even_when_all_is_spent() {
    let mut world = World::new(RULE, 3, 8);
    world.hosts.pop();
    world.hosts[0].demand = 50;
    world.run(3 * SECOND);
    assert_eq!(loan(&world.hosts[0]).store, StoreHealth::Waiting);
    world.run(SECOND);
    assert_eq!(loan(&world.hosts[0]).store, StoreHealth::Lending);
}

#[test]
fn idle_hosts_make_ten_exchanges_a_second_and_have_half_of_the_units_ready() {
    let mut world = World::new(RULE, 3, 9);
    world.run(SECOND);
    let before = world.store.calls;
    world.run(10 * SECOND);
    let exchanges = (world.store.calls - before) / 2;
    assert!((270..=300).contains(&exchanges), "{exchanges}");
    assert_eq!(loan(&world.hosts[0]).units, (1000 - 3 * 22) / 2 / 3);
}
