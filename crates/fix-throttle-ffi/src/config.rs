//! Configs.

use crate::edge::{FT_ERROR_CONFIG, FT_ERROR_MESSAGE, bytes, create, fail, need, text};
use fix_throttle::{Config, ConfigError, ThrottleGroup};
use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::time::Duration;

/// Validated rules. It may be freed as soon as the call that takes it returns.
pub struct FtConfig(pub(crate) Config);

/// # Safety
/// As for [`text`].
unsafe fn read(
    source: *const c_char,
    name: &str,
    out: Option<&mut MaybeUninit<*mut FtConfig>>,
    read: fn(&str) -> Result<Config, ConfigError>,
) -> i32 {
    create(out, || {
        // SAFETY: the caller's promise.
        let source = unsafe { text(source, name) }?;
        read(source).map(FtConfig).map_err(|error| fail(FT_ERROR_CONFIG, error))
    })
}

/// Reads a TOML file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_config_load(
    path: *const c_char,
    out: Option<&mut MaybeUninit<*mut FtConfig>>,
) -> i32 {
    // SAFETY: the header's contract.
    unsafe { read(path, "path", out, |path| Config::load(path)) }
}

/// Reads TOML text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_config_parse(
    toml: *const c_char,
    out: Option<&mut MaybeUninit<*mut FtConfig>>,
) -> i32 {
    // SAFETY: the header's contract.
    unsafe { read(toml, "toml", out, str::parse) }
}

/// Gets a built-in venue config by name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_config_preset(
    name: *const c_char,
    out: Option<&mut MaybeUninit<*mut FtConfig>>,
) -> i32 {
    // SAFETY: the header's contract.
    unsafe { read(name, "name", out, Config::preset) }
}

/// Creates a copy of `config` with the limits that a venue announced in a throttle group (tags 1610 to 1619).
/// `fields` is a whole message, or any SOH-separated part of one. Reserves and the margin are kept.
///
/// `unit_ns` stands in for a missing ThrottleTimeUnit(1615). With 0 that means seconds, as the standard says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_config_with_throttle_group(
    config: Option<&FtConfig>,
    fields: *const u8,
    length: usize,
    unit_ns: u64,
    out: Option<&mut MaybeUninit<*mut FtConfig>>,
) -> i32 {
    create(out, || {
        let unit = (unit_ns > 0).then(|| Duration::from_nanos(unit_ns));
        // SAFETY: the header's contract.
        let group = ThrottleGroup::from_fix(unsafe { bytes(fields, length) }?, unit);
        let group = group.map_err(|error| fail(FT_ERROR_MESSAGE, error))?;
        group.apply_to(&need(config, "config")?.0).map(FtConfig).map_err(|error| fail(FT_ERROR_CONFIG, error))
    })
}

/// Frees a config, or does nothing with null.
#[unsafe(no_mangle)]
pub extern "C" fn ft_config_free(config: Option<Box<FtConfig>>) {
    drop(config);
}
