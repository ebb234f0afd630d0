//! Configs.

use crate::edge::{FT_ERROR_CONFIG, create, fail, text};
use fix_throttle::{Config, ConfigError};
use std::ffi::c_char;
use std::mem::MaybeUninit;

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

/// Frees a config, or does nothing with null.
#[unsafe(no_mangle)]
pub extern "C" fn ft_config_free(config: Option<Box<FtConfig>>) {
    drop(config);
}
