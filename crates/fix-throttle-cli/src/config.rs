//! The config that a command is given.

use anyhow::{Result, anyhow};
use fix_throttle::{Config, Limit};
use std::path::Path;

/// Reads a file, or else takes the preset of that name.
pub fn load(path: &Path) -> Result<Config> {
    let bare_word = path.to_str().filter(|name| !name.contains(['.', '/', '\\']) && !path.is_file());
    match bare_word {
        Some(name) => {
            Config::preset(name).map_err(|error| anyhow!("no file is named {name:?}; as a {error}"))
        }
        None => Ok(Config::load(path)?),
    }
}

/// The same config with a change to each limit.
pub fn amended(config: &Config, amend: impl Fn(&mut Limit)) -> Result<Config> {
    let mut rules = config.rules().clone();
    rules.limits.iter_mut().for_each(amend);
    Ok(Config::new(rules)?)
}

/// The config with each limit whole. With no agent, a limit with `hosts` would be only one host's floor.
pub fn on_one_host(config: &Config) -> Result<Config> {
    amended(config, |limit| limit.hosts = None)
}
