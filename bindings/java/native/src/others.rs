//! The handles beside a throttle: those for other threads, and the retry budget.

use crate::edge::*;
use fix_throttle_ffi::*;
use jni::objects::{JLongArray, JString};

natives! { env;
    fn controller_new(throttle: Option<&mut FtThrottle>) -> *mut FtController {
        answer(|out| ft_controller_new(throttle, out))
    }

    fn reload(controller: Option<&mut FtController>, config: Option<&FtConfig>) -> () {
        done(ft_reload(controller, config))
    }

    fn is_applied(controller: Option<&FtController>) -> bool {
        yes_or_no(|out| ft_is_applied(controller, out))
    }

    fn controller_free(controller: Option<Box<FtController>>) -> () {
        ft_controller_free(controller);
        Ok(())
    }

    fn kill_switch_new(throttle: Option<&FtThrottle>) -> *mut FtKillSwitch {
        answer(|out| ft_kill_switch_new(throttle, out))
    }

    fn kill_switch_halt(switch: Option<&FtKillSwitch>) -> () {
        done(ft_kill_switch_halt(switch))
    }

    fn kill_switch_resume(switch: Option<&FtKillSwitch>) -> () {
        done(ft_kill_switch_resume(switch))
    }

    fn kill_switch_is_halted(switch: Option<&FtKillSwitch>) -> bool {
        yes_or_no(|out| ft_kill_switch_is_halted(switch, out))
    }

    fn kill_switch_free(switch: Option<Box<FtKillSwitch>>) -> () {
        ft_kill_switch_free(switch);
        Ok(())
    }

    fn doorbell_new(throttle: Option<&FtThrottle>) -> *mut FtDoorbell {
        answer(|out| ft_doorbell_new(throttle, out))
    }

    fn doorbell_wait(doorbell: Option<&mut FtDoorbell>, most_ns: u64) -> bool {
        yes_or_no(|out| ft_doorbell_wait(doorbell, most_ns, out))
    }

    fn doorbell_free(doorbell: Option<Box<FtDoorbell>>) -> () {
        ft_doorbell_free(doorbell);
        Ok(())
    }

    fn monitor_new(throttle: Option<&FtThrottle>) -> *mut FtMonitor {
        answer(|out| ft_monitor_new(throttle, out))
    }

    fn monitor_free(monitor: Option<Box<FtMonitor>>) -> () {
        ft_monitor_free(monitor);
        Ok(())
    }

    fn reading_new(monitor: Option<&FtMonitor>) -> *mut FtReading {
        answer(|out| ft_reading_new(monitor, out))
    }

    fn reading_counters(reading: Option<&FtReading>, fields: JLongArray<'a>) -> () {
        let mut words = [0i64; size_of::<FtCounters>() / 8];
        // SAFETY: the words have that size.
        check(unsafe { ft_reading_counters(reading, words.as_mut_ptr().cast(), size_of_val(&words)) })?;
        with_env(env, |env| fields.set_region(env, 0, &words))
    }

    fn reading_limit(reading: Option<&FtReading>, index: u32, fields: JLongArray<'a>) -> JString<'a> {
        let mut words = [0i64; size_of::<FtLimitUse>() / 8];
        // SAFETY: the buffer has room for a name, and the words have that size.
        let name = name(env, |buffer| unsafe {
            ft_reading_limit(reading, index as usize, buffer, words.as_mut_ptr().cast(), size_of_val(&words))
        })?;
        with_env(env, |env| fields.set_region(env, 0, &words)).map(|()| name)
    }

    fn reading_free(reading: Option<Box<FtReading>>) -> () {
        ft_reading_free(reading);
        Ok(())
    }

    fn watcher_new(path: JString<'a>, quiet_ns: u64) -> *mut FtWatcher {
        let path = Text::new(env, &path)?;
        // SAFETY: the text lasts through the call.
        answer(|out| unsafe { ft_watcher_new(path.as_ptr(), quiet_ns, None, out) })
    }

    fn watcher_poll(watcher: Option<&mut FtWatcher>) -> *mut FtConfig {
        answer(|out| ft_watcher_poll(watcher, out))
    }

    fn watcher_free(watcher: Option<Box<FtWatcher>>) -> () {
        ft_watcher_free(watcher);
        Ok(())
    }

    fn retry_budget_new(config: Option<&FtConfig>) -> *mut FtRetryBudget {
        answer(|out| ft_retry_budget_new(config, out))
    }

    fn record_success(budget: Option<&mut FtRetryBudget>) -> () {
        done(ft_record_success(budget))
    }

    fn try_retry(budget: Option<&mut FtRetryBudget>) -> bool {
        check(ft_try_retry(budget)).map(|status| status == FT_OK)
    }

    fn retry_budget_free(budget: Option<Box<FtRetryBudget>>) -> () {
        ft_retry_budget_free(budget);
        Ok(())
    }
}
